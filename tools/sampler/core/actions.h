/* The program's action for each signal, and what the kernel has in its place.
 *
 * The kernel has our handler for our own signal, for faults, and wherever the program has one. */
#ifndef AFDO_TOOLS_SAMPLER_CORE_ACTIONS_H
#define AFDO_TOOLS_SAMPLER_CORE_ACTIONS_H

#include "tools/sampler/core/sampler.h"

/* As the system call has it. */
typedef struct KernelAction {
  sighandler_t handler;
  unsigned long flags;
  void (*restorer)(void);
  uint64_t mask;
} KernelAction;

static inline bool has_handler(const KernelAction *action) {
  return action->handler != SIG_DFL && action->handler != SIG_IGN;
}

/* Our handlers. The second is for an action that asks for a signal stack, and runs with signals
 * blocked. */
typedef struct Entries {
  SignalHandler *plain, *with_stack;
} Entries;

/* `sampler.signal` must be set. The unused signal's action is changed for a moment. */
void actions_start(Entries ours, int unused_signal);

/* Whether the kernel has our handler for this signal, whatever the program has set. */
bool actions_is_always_ours(int number);

KernelAction actions_in_kernel(int number);

/* --- For the program's calls --- */

/* The default action, with what the C library adds to each. */
KernelAction actions_blank(void);

/* Does what the system call does. Only `action` may be NULL. */
long actions_set(int number, const KernelAction *action, KernelAction *old);

/* Takes over an action that the C library has just set without passing us. */
void actions_adopt(int number);

/* What the program has set, given what the kernel says. For a child that shares our memory. */
sighandler_t actions_programs_handler(int number, sighandler_t in_kernel);

/* For the only thread. */
void actions_change_our_signal(int number);
void actions_before_second_thread(void);
void actions_after_fork(void);

/* --- For our handlers --- */

KernelAction actions_get(int number);

/* Both go back to the default: the first for the program, and the second for the kernel too. */
void actions_reset(int number);
void actions_give_up(int number);

/* Before a burst, in case of raw system calls: whether faults come to us, and the signals that are
 * ignored and must stay unblocked. */
bool actions_check_faults(void);
uint64_t actions_check_ignored(void);

#endif
