/* A burst: from the signal that starts it, through the dispatcher, to the signal that ends it.
 *
 * Meanwhile every signal is blocked but ours and faults, so no handler of the program ever sees a
 * thread in a copy. The program cannot see that mask, as a burst ends before any system call. */
#ifndef AFDO_TOOLS_SAMPLER_CORE_BURST_H
#define AFDO_TOOLS_SAMPLER_CORE_BURST_H

#include <signal.h>
#include <stdbool.h>
#include <ucontext.h>

/* Handles our signal: starts a burst, or ends the one that has asked for that. */
void burst_on_signal(ucontext_t *context);

/* Keeps a fault signal that somebody sent until the burst ends. Returns false if there is no burst.
 */
bool burst_hold_signal(const siginfo_t *info);

/* Returns false if the fault is not in a burst. */
bool burst_on_fault(ucontext_t *context);

#endif
