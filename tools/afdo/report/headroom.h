/* How far the inliner's limits would have to go to admit a call, and what that would displace.
 *
 * These are estimates from the records, by the rules of inliner/policy.c. */
#ifndef AFDO_TOOLS_AFDO_REPORT_HEADROOM_H
#define AFDO_TOOLS_AFDO_REPORT_HEADROOM_H

#include "tools/afdo/report/build.h"
#include "tools/afdo/report/settings.h"

/* Zero all but the first two. */
typedef struct Headroom {
  Arena *arena;
  const Build *build;
  Map rooms; /* for each visit, the room that earlier calls would take at each decision */
} Headroom;

/* For a call that was too costly, over the budget or too much for the stack frame: all the options
 * that it needs, each with its least value. There are none if the frame's limit is no option's. */
Settings headroom_needed(Headroom *headroom, const Outcome *outcome);

/* Whether this call, which was inlined or promoted, would find its function's budget spent once the
 * setting has admitted others before it. */
bool headroom_is_crowded_out(Headroom *headroom, const Decision *decision, SettingId id);

/* For a callee whose cost was never computed, as it is absent or cannot be inlined. */
bool headroom_would_cost_too_much(const Build *build, const Decision *decision);

/* Whether LLVM's inliner was free to take the calls that this module's budgets refused. */
bool headroom_cap_is_lenient(const Module *module);

#endif
