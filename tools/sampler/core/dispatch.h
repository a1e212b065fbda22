/* The dispatcher, which a copy comes to for new code, for system calls, and every few hundred
 * branches. It runs on the engine's stack. The program's vector registers are live here, so
 * anything that may call a library goes through engine_guard(). */
#ifndef AFDO_TOOLS_SAMPLER_CORE_DISPATCH_H
#define AFDO_TOOLS_SAMPLER_CORE_DISPATCH_H

#include "tools/sampler/core/engine.h"

/* The mask of a thread that runs from a copy, if the program ignores no signal. */
#define BURST_MASK (~(FAULT_SIGNALS | SIGNAL_BIT(SIGKILL) | SIGNAL_BIT(SIGSTOP)))

static inline uint64_t dispatch_burst_mask(void) {
  return BURST_MASK & ~(this_thread.burst.ignored_signals & ~this_thread.detour.mask);
}

/* Sets the clock of a burst that is about to enter the dispatcher for the first time. */
void dispatch_start_clock(Burst *burst, uint64_t started);

/* Returns the code to go on with: a copy, or a detour. */
const uint8_t *dispatch_exit(Engine *engine);

#endif
