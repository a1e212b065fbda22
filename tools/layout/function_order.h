/* The order of the functions that ran. */
#ifndef AFDO_TOOLS_LAYOUT_FUNCTION_ORDER_H
#define AFDO_TOOLS_LAYOUT_FUNCTION_ORDER_H

#include "tools/layout/clusters.h"

/* Indexes of Binary.functions. */
typedef struct FunctionOrder {
  Indexes hot;     /* callees after their callers, and the busiest code first */
  Indexes startup; /* all others that ran, in the order of their first run */
} FunctionOrder;

/* A function with a cluster has the size of that. */
FunctionOrder function_order_make(Arena *arena, const Activity *activity, const Clusters *clusters);

#endif
