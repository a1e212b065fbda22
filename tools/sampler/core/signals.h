/* The sampler's signal handlers, and the program's view of signals, which does not show them.
 *
 * The kernel has our handler for our own signal, for faults, and wherever the program has one. The
 * program's actions are kept here, and run from ours, which first takes the thread out of a detour.
 *
 * Our signal is SIGURG for as long as that can be, since its default is to be ignored: a daemon
 * that resets every signal, in a way that we cannot see, then only loses its samples. It becomes a
 * real-time signal once the program uses SIGURG itself, or starts a second thread, after which we
 * could no longer change it for all. */
#ifndef AFDO_TOOLS_SAMPLER_CORE_SIGNALS_H
#define AFDO_TOOLS_SAMPLER_CORE_SIGNALS_H

#include "tools/sampler/core/sampler.h"

void signals_start(void);
void signals_unblock_ours(void);

void signals_before_new_thread(void);
void signals_after_fork(void);

/* The program is about to wait for these signals. */
void signals_note_waiting(const sigset_t *set);

/* Whether the kernel has our handler for this signal, whatever the program has set. */
bool signals_is_handled_here(int number);

/* These do for the program what sigaction and pthread_sigmask do. */
int signals_set_action(int number, const struct sigaction *action, struct sigaction *old);
int signals_set_mask(int how, const sigset_t *set, sigset_t *old);

/* Takes over an action that the C library has just set without passing us. */
void signals_adopt(int number);

/* What the program has set, given what the kernel says. For a child that shares our memory. */
sighandler_t signals_programs_handler(int number, sighandler_t in_kernel);

/* As the system call has it. */
typedef struct KernelAction {
  sighandler_t handler;
  unsigned long flags;
  void (*restorer)(void);
  uint64_t mask;
} KernelAction;

/* Does for the program what the system call does, to a signal that is handled here. */
int signals_set_kernel_action(int number, const KernelAction *action, KernelAction *old);

#endif
