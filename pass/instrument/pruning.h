/* Takes out the probes that would make the program slower. */
#ifndef AFDO_PASS_INSTRUMENT_PRUNING_H
#define AFDO_PASS_INSTRUMENT_PRUNING_H

#include "pass/ir/ir.h"
#include "pass/session/options.h"

/* Whether the module's target is one whose back end is known to cope with probes. */
bool pruning_target_keeps_probes(LLVMModuleRef module);

/* What can be judged before optimisation. No later load can count by what this removes. */
void prune_module(LLVMModuleRef module, KeptProbes kept);

/* Tells the passes that follow, here and at a link, which probes the binary is to keep. */
void pruning_announce(LLVMModuleRef module, KeptProbes kept);

/* Returns false if nothing was announced for the function. */
bool pruning_kept_probes(LLVMValueRef function, KeptProbes *kept);

#endif
