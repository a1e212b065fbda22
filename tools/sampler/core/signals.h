/* The sampler's signal handlers, and the program's view of signals, which does not show them.
 *
 * The program's handlers run from ours, which first take the thread out of any detour.
 *
 * Our signal is SIGURG for as long as that can be, since its default is to be ignored: a daemon
 * that resets every signal, in a way that we cannot see, then only loses its samples. It becomes a
 * real-time signal once the program uses SIGURG itself, or starts a second thread, after which we
 * could no longer change it for all. */
#ifndef AFDO_TOOLS_SAMPLER_CORE_SIGNALS_H
#define AFDO_TOOLS_SAMPLER_CORE_SIGNALS_H

#include "tools/sampler/core/actions.h"

void signals_start(void);
void signals_unblock_ours(void);

void signals_before_new_thread(void);
void signals_after_fork(void);

/* The program is about to wait for these signals. */
void signals_note_waiting(const sigset_t *set);

/* These do for the program what sigaction and pthread_sigmask do. */
int signals_set_action(int number, const struct sigaction *action, struct sigaction *old);
int signals_set_mask(int how, const sigset_t *set, sigset_t *old);

/* Does for the program what the system call does, to a signal that is handled here. */
int signals_set_kernel_action(int number, const KernelAction *action, KernelAction *old);

#endif
