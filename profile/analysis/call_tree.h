/* Views of the tree in which several contexts become one. */
#ifndef AFDO_PROFILE_ANALYSIS_CALL_TREE_H
#define AFDO_PROFILE_ANALYSIS_CALL_TREE_H

#include "profile/analysis/function_totals.h"

typedef struct Branch {
  const Symbol *function;
  Location site;
  Total self, inclusive;
  struct Branch *children; /* the hottest first; each has samples */
  uint32_t child_count;
  uint32_t shown_count; /* the children that are within the limit */
} Branch;

/* What runs below a function, whoever called it. A recursive call stays where it is, and is not
 * added to the top again. The `limit` hottest branches are shown, besides the top. */
Branch call_tree(Arena *arena, const FunctionSamples *function, uint32_t limit);

typedef void StackVisitor(void *self, const Symbol *const *frames, uint32_t depth, Total samples);

/* Visits each chain of functions that has samples of its own, once and in order of names: contexts
 * that differ only in their call sites are added up. */
void visit_stacks(const Profile *profile, StackVisitor *visit, void *self);

#endif
