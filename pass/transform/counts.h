/* Writes a function's counts into its IR, once its inlining is done. */
#ifndef AFDO_PASS_TRANSFORM_COUNTS_H
#define AFDO_PASS_TRANSFORM_COUNTS_H

#include "pass/loader.h"

typedef struct Annotation {
  uint64_t entry_count;
  uint32_t block_count, sampled_block_count;
} Annotation;

/* Sets branch weights, call counts and value profiles, and returns the entry count to set. */
Annotation annotate_function(Visit *visit);

/* Only the value profiles, for a function that has no profile of its own. */
void annotate_indirect_calls(Visit *visit);

#endif
