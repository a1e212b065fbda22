/* Rebuilds the call stack of each range of a sample.
 *
 * A sample has the stack of one moment. Going back through its branches, a return means that the
 * stack had one more frame before, and a call that it had one fewer. A context ends at code that is
 * not in a binary with probes, as no compiler could inline across that.
 *
 * Calls among the branches that have not returned are the innermost frames, whatever the stack
 * says. So a recording without usable stacks still has short contexts.
 *
 * The branches into, within and out of a thunk are joined into the one that they stand for. */
#ifndef AFDO_TOOLS_PROFGEN_ATTRIBUTE_UNWINDER_H
#define AFDO_TOOLS_PROFGEN_ATTRIBUTE_UNWINDER_H

#include "tools/profgen/attribute/sample.h"
#include "tools/profgen/attribute/steps.h"

typedef struct OpenFrame {
  Address return_address; /* 0 for any number of frames of other code */
  uint32_t stack;
} OpenFrame;

/* Start one as `(Unwinder){.binaries = …}`. */
typedef struct Unwinder {
  const Binaries *binaries;
  Steps with_probes, without_probes; /* only the first have stacks */
  bool for_layout;                   /* all steps are taken to be without probes */
  uint64_t branch_count, bogus_count;
  Arena arena;
  Map effects, valid_ranges;
  VEC(OpenFrame) frames;
  VEC(Address) open_calls; /* of one sample; outermost first */
} Unwinder;

void unwinder_add_sample(Unwinder *unwinder, const Sample *sample);

/* For recordings that are added up already. The step is checked, and has no stack. */
void unwinder_add_step(Unwinder *unwinder, Step step);

void unwinder_free(Unwinder *unwinder);

#endif
