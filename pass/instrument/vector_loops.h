/* Tells which loops LLVM's vectoriser could take, if no probe and no weight were in its way. */
#ifndef AFDO_PASS_INSTRUMENT_VECTOR_LOOPS_H
#define AFDO_PASS_INSTRUMENT_VECTOR_LOOPS_H

#include "pass/ir/ir.h"

typedef enum VectorLoop {
  VECTOR_LOOP_NONE,
  VECTOR_LOOP_COUNTED, /* its trip count is known when it starts */
  VECTOR_LOOP_SEARCH,  /* it only reads, and may leave early */
} VectorLoop;

/* An estimate from the loop's form. It does not ask whether vectors would pay. */
VectorLoop vector_loop_kind(const ShimLoop *loop);

#endif
