/* Takes out the probes that would make the program slower. */
#ifndef AFDO_PASS_PRUNING_H
#define AFDO_PASS_PRUNING_H

#include "pass/ir.h"
#include "pass/options.h"

/* No later load can count by what this removes. */
void prune_probes(LLVMModuleRef module, KeptProbes kept);

#endif
