/* The probes that code passes on its way through a function, by which a profile describes branches.
 * tools/profgen/attribute/branch_sites.h is the converter's side of this. */
#ifndef AFDO_PASS_MATCH_WAYPOINT_H
#define AFDO_PASS_MATCH_WAYPOINT_H

#include "pass/match/inline_stack.h"
#include "profile/values.h"

/* The probe of a block, or an inlined call as a whole. */
typedef struct Waypoint {
  const Node *context; /* NULL for none */
  uint32_t id;
} Waypoint;

Waypoint waypoint_of(FunctionProfile *profiled, LLVMValueRef instruction);

/* The point itself, or the call in that context that holds it, or else none. */
Waypoint waypoint_within(Waypoint point, const Node *context);

/* The outermost callee below that context which holds the point, and which the recorded binary did
 * not have inlined; or NULL. The context's own sites know nothing of what ran in there. */
const Node *waypoint_called_context(Waypoint point, const Node *context);

/* NULL if the recorded binary did not have the probe, so that samples went past it unseen. */
const Record *waypoint_record(Waypoint point);

ValueSpan waypoint_site(Waypoint point, ValueKind kind);

#endif
