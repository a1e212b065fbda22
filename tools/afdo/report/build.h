/* A whole build, added up from its records so that nothing counts twice.
 *
 * A function may be visited in many modules, before a link and in it. One visit of each of the two
 * rounds speaks for it, and the link's verdict on a call replaces the compile's. */
#ifndef AFDO_TOOLS_AFDO_REPORT_BUILD_H
#define AFDO_TOOLS_AFDO_REPORT_BUILD_H

#include "profile/analysis/function_totals.h"
#include "tools/afdo/report/history.h"

typedef struct Function {
  const Visit *first, *again; /* the first load of the profile, and the link's; one may be NULL */
  int64_t first_time;         /* of the oldest record that defines it */
  const Visit *capped;        /* the later of those whose budget refused a call; or NULL */
  Fates samples;
  uint32_t inlined, promoted, over_budget; /* calls in it */
} Function;

/* A call in one context of one function, or one target of an indirect call, with its last verdict.
 */
typedef struct Outcome {
  const Decision *decision;
  Function *function; /* in which it was judged */
  uint64_t count;     /* with the copies that optimisation had made of the call */
  uint32_t contexts;  /* in Build.left_alone: those that it stands for, as their hottest */
  uint32_t number;    /* its index in Build.outcomes */
} Outcome;

typedef VEC(Outcome *) Outcomes;

typedef struct Tally {
  uint32_t calls, hot;
} Tally;

typedef struct Build {
  const Records *records;
  History history;
  uint64_t hot_count;
  QualityVerdict verdict; /* on the profile */
  bool has_samples;       /* false if a record is too old for the figures, or all are of a link */
  Total total, applied, recovered, lost, unmatched;
  VEC(Function *) functions; /* those that the profile knows, the hottest first */
  uint32_t changed, renamed; /* functions */
  Outcomes outcomes;         /* the hottest first, as are the next two */
  Outcomes done, left_alone;
  VEC(const OtherDecision *) others;                             /* the hottest first */
  Tally inlined, promoted, refused, by_reason[REASON_COUNT + 1]; /* the last is of refusals */
  Map function_by_guid, function_by_profiled_guid, inline_by_node, promotion_by_node;
  Map noinline, imports; /* sets of GUIDs; the second has what a compile listed for import */
  bool has_contexts;     /* the profile has one for some call */
} Build;

/* The result points into the records. */
Build build_add_up(Arena *arena, const Records *records, Str digest_or_empty);

/* These three are never NULL. */
static inline const Visit *function_origin(const Function *function) {
  return function->first ? function->first : function->again;
}

static inline const Visit *function_last(const Function *function) {
  return function->again && function->again->budget ? function->again : function_origin(function);
}

/* The visit whose sizes are shown: the compile and the link each have a budget of their own. */
static inline const Visit *function_budgeted(const Function *function) {
  return function->capped ? function->capped : function_last(function);
}

/* NULL if no record has the callee. */
static inline const Function *build_callee(const Build *build, const Decision *decision) {
  return map_pointer(&build->function_by_guid, decision->callee->function->guid);
}

static inline Total fates_sum(Fates fates) {
  return (Total)fates.applied + fates.recovered + fates.lost;
}

bool build_function_is_lost(const Function *function);

/* "applied", "recovered" (changed and matched), "renamed" or "lost". */
const char *build_function_state(const Function *function);

#endif
