/* Unrolling, threading and inlining copy probes, and each copy would claim the probe's whole count
 * when the profile is next read. This divides each probe among its copies, by the frequency of
 * their blocks. */
#ifndef AFDO_PASS_INSTRUMENT_FACTORS_H
#define AFDO_PASS_INSTRUMENT_FACTORS_H

#include "pass/plugin.h"

/* Returns whether it has looked at the module. */
bool factors_update(const PassRun *run);

#endif
