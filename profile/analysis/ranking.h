/* The hottest functions, contexts and calls of a profile.
 *
 * Each list has at most `limit` items, the hottest first. Ties go by name and location, so a list
 * does not depend on the file's format. What has no samples is left out. */
#ifndef AFDO_PROFILE_ANALYSIS_RANKING_H
#define AFDO_PROFILE_ANALYSIS_RANKING_H

#include "profile/analysis/function_totals.h"
#include "support/best.h"

typedef VEC(const FunctionSamples *) RankedFunctions;

/* For vec_sort of those: by self samples, then by inclusive ones. */
int compare_functions_by_heat(const void *a, const void *b);

RankedFunctions rank_functions(Arena *arena, const FunctionTotals *totals, uint32_t limit);

typedef struct RankedContext {
  const Node *node;
  Total self, inclusive;
} RankedContext;

typedef VEC(RankedContext) RankedContexts;

/* By self samples. */
RankedContexts rank_contexts(Arena *arena, const FunctionTotals *totals, uint32_t limit);

/* One function's contexts, by inclusive samples. */
RankedContexts rank_contexts_of(Arena *arena, const FunctionSamples *function, uint32_t limit);

/* One target of one call site, with the caller's contexts added up, inlined or not. */
typedef struct Call {
  const Symbol *caller, *callee;
  Location site;
  Total count, site_count; /* the second is of all the site's targets */
} Call;

typedef VEC(Call) Calls;

/* Replaces the contents of `calls` by those that the function makes: by site, the hottest first. */
void function_calls(Arena *arena, const FunctionTotals *totals, const FunctionSamples *function,
                    Calls *calls);

typedef struct RankedCalls {
  Calls all;
  Calls indirect; /* only from sites with several targets: a profile has no better sign */
} RankedCalls;

RankedCalls rank_calls(Arena *arena, const FunctionTotals *totals, uint32_t limit);

/* For each of the functions, the calls that reach it. */
Calls *rank_callers(Arena *arena, const FunctionTotals *totals, const RankedFunctions *callees,
                    uint32_t limit);

#endif
