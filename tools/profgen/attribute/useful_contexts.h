/* Which contexts an inliner could use.
 *
 * A compile adds every context whose call it does not inline to the callee's base profile. Where it
 * is plain that no compile would inline a call, that can be done once and for all, and the profile
 * is several times smaller. */
#ifndef AFDO_TOOLS_PROFGEN_ATTRIBUTE_USEFUL_CONTEXTS_H
#define AFDO_TOOLS_PROFGEN_ATTRIBUTE_USEFUL_CONTEXTS_H

#include "profile/profile.h"
#include "tools/profgen/attribute/steps.h"

/* Whether the machine function at this place is far too large to be inlined, so that its callers
 * need not be told apart. False for other code. It takes a few loads, and no search. */
bool context_starts_afresh(Place place);

/* For each stack, by its number, the stack that has only those of its frames that an inliner could
 * use. It adds such stacks to the steps. Empty if there are too few stacks for that to matter. */
Indexes useful_contexts_of_stacks(Arena *arena, const Binaries *binaries, Steps *steps);

/* Folds each context that has hardly any samples into its function's base profile, with all below
 * it. Unless it `keeps_all_others`, or the profile is small as it is, so go those that no inliner
 * could use. The profile's summary must be current, and still holds afterward. No memory is
 * freed. */
void useful_contexts_keep(Profile *profile, bool keeps_all_others);

/* Likewise, but folds just those whose total, with all below them, is less than this. */
void useful_contexts_fold_below(Profile *profile, uint64_t least_total);

/* For a node from before either: the one that has its samples now. */
static inline Node *useful_contexts_heir(Node *node) {
  return node->function ? node : node->parent;
}

#endif
