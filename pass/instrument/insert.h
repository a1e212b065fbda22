/* The passes that insert probes. They must run before any other changes the CFG, or the ids and
 * checksums would differ from LLVM's. */
#ifndef AFDO_PASS_INSTRUMENT_INSERT_H
#define AFDO_PASS_INSTRUMENT_INSERT_H

#include "pass/plugin.h"

/* afdo-probes. */
bool insert_probes(const PassRun *run);

/* afdo-mark stands in for it where the counts of several profiles are to be compared: the blocks
 * get their probes, as names, even if the profile is line-based. */
bool insert_block_names(const PassRun *run);

#endif
