/* What a compile holds back for its LTO link, and how it leaves the module for that. */
#ifndef AFDO_PASS_LTO_PRELINK_H
#define AFDO_PASS_LTO_PRELINK_H

#include "pass/plugin.h"

/* Keeps LLVM's passes from inlining hot calls and from unrolling loops fully. The link can then
 * inline those calls with their contexts, and it finds fewer copied probes, whose counts are only
 * approximate. Value profiles are kept safe meanwhile. In other phases this does nothing. */
void prelink_hold_back(const PassRun *run, uint64_t hot_count);

/* After the compile's optimisation: ends that, and adds what the link could not work out. */
void prelink_finish(const PassRun *run);

#endif
