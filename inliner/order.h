/* The order in which a module's functions are visited: callers before their callees.
 *
 * The static calls alone would miss indirect calls and paths through other modules; the profile
 * alone would miss what it did not sample. Where calls form a cycle, the coldest give way. */
#ifndef AFDO_INLINER_ORDER_H
#define AFDO_INLINER_ORDER_H

#include "profile/profile.h"

typedef struct WeightedCall {
  uint32_t caller, callee;
  uint64_t count;
} WeightedCall;

/* Start one as `(CallGraph){.arena = arena}`. */
typedef struct CallGraph {
  Arena *arena;
  uint32_t function_count;
  Map function_by_guid, call_by_ends; /* index + 1 */
  VEC(WeightedCall) calls;            /* some are of a function to itself */
} CallGraph;

/* Functions are numbered from 0 as they are added. Add them all before any call. */
void call_graph_add_function(CallGraph *graph, Guid function);

/* Does nothing unless both functions were added. */
void call_graph_add_call(CallGraph *graph, Guid caller, Guid callee, uint64_t count);

/* Adds the calls of a profile that contexts_prepare() has seen. */
void call_graph_add_profile(CallGraph *graph, const Profile *profile);

typedef struct CallOrder {
  const uint32_t *functions; /* the numbers of all, in the order to visit them */
  const bool *is_recursive;  /* by number: it is on a cycle of calls */
} CallOrder;

CallOrder call_graph_top_down(CallGraph *graph);

#endif
