/* Orders blocks so that frequent jumps fall through, or else are short: the Ext-TSP problem of
 * Newell and Pupyrev's "Improved Basic Block Reordering". It knows sizes and counts, not code. */
#ifndef AFDO_TOOLS_LAYOUT_EXT_TSP_H
#define AFDO_TOOLS_LAYOUT_EXT_TSP_H

#include "support/vec.h"

typedef struct Jump {
  uint32_t from, to;
  uint64_t count;
} Jump;

typedef VEC(Jump) Jumps;

/* Returns every block once. Block 0 stays first. No size is 0. */
Indexes ext_tsp_order(Arena *arena, const Indexes *sizes, const Jumps *jumps);

/* What the order is chosen to make large. A jump that falls through scores its count. */
double ext_tsp_score(const Indexes *sizes, const Jumps *jumps, const Indexes *order);

#endif
