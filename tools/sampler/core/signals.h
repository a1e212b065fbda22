/* The sampler's signal handlers, and the program's view of signals, which does not show them.
 *
 * The kernel has our handlers for our own signal and for faults. The program's actions for those
 * are kept here, and run from ours. */
#ifndef AFDO_TOOLS_SAMPLER_CORE_SIGNALS_H
#define AFDO_TOOLS_SAMPLER_CORE_SIGNALS_H

#include "tools/sampler/core/sampler.h"

void signals_start(void);
void signals_unblock_ours(void);

/* Whether the kernel has our handler for this signal, whatever the program has set. */
bool signals_is_handled_here(int number);

/* These do for the program what sigaction, pthread_sigmask and sigaltstack do. */
int signals_set_action(int number, const struct sigaction *action, struct sigaction *old);
int signals_set_mask(int how, const sigset_t *set, sigset_t *old);
int signals_set_stack(const stack_t *stack, stack_t *old);

#endif
