/* Takes out the probes that would make the program slower. */
#ifndef AFDO_PASS_INSTRUMENT_PRUNING_H
#define AFDO_PASS_INSTRUMENT_PRUNING_H

#include "pass/ir/ir.h"
#include "pass/session/session.h"

/* Whether the module loses all its probes in this load. Where the back end would fail on them, they
 * cannot wait for a link that may lack the plugin. */
bool pruning_drops_all_now(const Session *session);

/* After a load, removes what can be judged before optimisation, unless a later load needs it to
 * count by. Returns whether it has pruned. */
bool pruning_prune_module(const PassRun *run, const Session *session);

/* afdo-prune, for what shows only as a function is optimised. */
bool pruning_prune_function(const FunctionRun *run);

/* Which probes the binary is to keep. Returns false if no load has said so for this function. */
bool pruning_kept_probes(LLVMValueRef function, KeptProbes *kept);

#endif
