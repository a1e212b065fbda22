/* Keeps LLVM from merging the calls and probes of different contexts. */
#ifndef AFDO_PASS_INSTRUMENT_MERGING_H
#define AFDO_PASS_INSTRUMENT_MERGING_H

#include "pass/plugin.h"

/* afdo-nomerge, and afdo-tag. */
bool merging_forbid(const FunctionRun *run);
bool merging_tag_probes(const PassRun *run);

#endif
