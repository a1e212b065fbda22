/* What the signal handlers do: move a thread into a copy, and out of a detour.
 *
 * In a copy every signal is blocked but faults and those that are ignored, so no handler of the
 * program ever sees a thread there. The program cannot see that mask, as it makes each system call
 * under its own. */
#ifndef AFDO_TOOLS_SAMPLER_CORE_BURST_H
#define AFDO_TOOLS_SAMPLER_CORE_BURST_H

#include "tools/sampler/core/sampler.h"

/* Handles our signal. Returns whether a burst is due, which burst_begin() then starts. */
bool burst_on_signal(const siginfo_t *info, ucontext_t *context);
void burst_begin(ucontext_t *context, uint64_t ignored_signals);

/* For a signal that was sent, and got through a burst's mask: keeps it until the burst ends.
 * Returns false if the program can handle it now. */
bool burst_postpones(int number, const siginfo_t *info, ucontext_t *context);

/* Returns false if the fault is for the program to handle now. */
bool burst_on_fault(const siginfo_t *info, ucontext_t *context);

/* Before a handler of the program: ends any detour, and the burst with it. Returns whether there
 * was one. */
bool burst_leave_detour(ucontext_t *context);

#endif
