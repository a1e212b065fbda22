/* A function's counts: inferred from its samples as a value, and written into its IR in the end. */
#ifndef AFDO_PASS_TRANSFORM_COUNTS_H
#define AFDO_PASS_TRANSFORM_COUNTS_H

#include "pass/match/inline_stack.h"
#include "profile/infer/infer.h"

/* They hold until the function's CFG changes. Blocks and edges are numbered as in `cfg`. */
typedef struct FunctionCounts {
  IrCfg cfg;
  Flow flow;            /* how often each block and each edge ran */
  BlockSample *samples; /* by block: what was measured, if anything */
  bool *is_new;    /* by block: it ends in a branch that an edit has added; NULL if none does */
  CallSites sites; /* in layout order */
} FunctionCounts;

/* For a function that has a base profile. */
FunctionCounts counts_infer(FunctionProfile *profiled);

/* Whether a branch or a call keeps the counts that an earlier stage of the build gave it. */
bool counts_are_settled(FunctionProfile *profiled, LLVMValueRef instruction);

/* Sets branch weights, call counts and value profiles. */
void counts_annotate(FunctionProfile *profiled, const FunctionCounts *counts);

/* Only the value profiles, for a function that has no base profile. */
void counts_annotate_indirect_calls(FunctionProfile *profiled);

#endif
