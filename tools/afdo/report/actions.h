/* What to try next: the few settings of the whole build that would inline most of the hot calls
 * that were left alone.
 *
 * Each call needs a value of its own, but a build has one value for each option. So the plan
 * chooses that, and every remedy in the report names it. A call is at stake in an action if that
 * one setting would do for it. Its count is its weight, since inlining saves the same on each run
 * of a call, however long the callee takes. */
#ifndef AFDO_TOOLS_AFDO_REPORT_ACTIONS_H
#define AFDO_TOOLS_AFDO_REPORT_ACTIONS_H

#include "tools/afdo/report/advice.h"

/* The texts are fit for a terminal. */
typedef struct Action {
  SettingId id;
  uint32_t calls;
  Total count, chief_count;
  Total crowded_out;   /* the count of the inlined calls whose room they would take */
  const Symbol *chief; /* the function that has most of the count */
  const char *setting, *why, *caveat;
  const char *stake; /* a percentage; the count, if the records lack the profile's total */
  const char *tag;   /* ends the remedy of each of its calls */
} Action;

typedef struct Plan {
  Adviser adviser;
  uint64_t values[SETTING_COUNT]; /* 0 for what no fixable call needs */
  bool does_harm[SETTING_COUNT];  /* it would crowd out more than it wins */
  VEC(Action) actions;            /* at most five, the greatest stake first */
  const char *about;              /* how to take them, or that there are none */
  Outcomes fixable;               /* a part of Build.left_alone */
} Plan;

Plan actions_plan(Arena *arena, const Build *build, Names *names);

/* As advice_for(), but there is always a remedy, with the plan's values. */
Advice actions_advise(Plan *plan, const Outcome *outcome);

#endif
