#include "tools/sampler/core/signals.h"

#include "tools/sampler/core/burst.h"
#include "tools/sampler/core/signal_stack.h"
#include "tools/sampler/core/timers.h"

#include <errno.h>

/* Programs leave the second alone. They count up from the first real-time signal, and runtimes take
 * the last few. */
enum { HARMLESS_SIGNAL = SIGURG, UNUSED_SIGNAL = 60 };

static bool program_uses_harmless_signal;

static void on_signal(int number, siginfo_t *info, void *context);
static void on_signal_with_stack(int number, siginfo_t *info, void *context);

/* --- Handlers --- */

/* Whether the interrupted instruction raised it, and so would again. The kernel reports a wrong
 * memory tag, or damaged memory, when it gets round to it. */
static bool is_instructions_fault(int number, const siginfo_t *info) {
  return SIGNAL_BIT(number) & FAULT_SIGNALS && info->si_code > 0 &&
         !(number == SIGSEGV && info->si_code == SEGV_MTEAERR) &&
         !(number == SIGBUS && info->si_code == BUS_MCEERR_AO);
}

static void act_by_default(int number, const siginfo_t *info) {
  bool is_fault = is_instructions_fault(number, info); /* so it is not ignored */
  bool seems_blocked = number == sampler.signal && this_thread.blocks_our_signal;
  if (number == HARMLESS_SIGNAL || seems_blocked ||
      (actions_get(number).handler == SIG_IGN && !is_fault))
    return;
  /* For any other signal, a thread that holds the lock is about to tell the kernel. */
  if (actions_is_always_ours(number))
    actions_give_up(number);
  else
    SYSTEM_CALL(nanosleep, &(struct timespec){.tv_nsec = 10000}, 0);
  if (!is_fault)
    sampler_raise(number, info);
}

/* An exact recording goes on once the handler's return has unblocked our signal. */
__attribute__((noinline)) static void run_and_follow(SignalHandler *handler, int number,
                                                     siginfo_t *info, void *context) {
  timers_open_gap();
  handler(number, info, context);
  sampler_change_mask(SIG_BLOCK, SIGNAL_BIT(sampler.signal));
  timers_fire_if_exact();
}

/* The kernel stacks the frames of signals that come together. The last one's handler runs first,
 * and may never return to the one that would have ended the detour. */
static bool leave_detour(ucontext_t *context) {
  while (arch_pc(context) == (uint64_t)on_signal ||
         arch_pc(context) == (uint64_t)on_signal_with_stack)
    context = arch_handlers_context(context);
  return burst_leave_detour(context);
}

static void run_programs_action(int number, siginfo_t *info, void *context) {
  bool was_followed = leave_detour(context);
  this_thread.wait_mask = 0;
  KernelAction action = actions_get(number);
  if (!has_handler(&action)) {
    act_by_default(number, info);
    return;
  }
  if (action.flags & (unsigned)SA_RESETHAND && actions_is_always_ours(number))
    actions_reset(number);
  SignalHandler *handler = (struct sigaction){.sa_handler = action.handler}.sa_sigaction;
  if (was_followed && sampler.is_exact)
    run_and_follow(handler, number, info, context);
  else
    handler(number, info, context);
}

/* Returns false if the signal is the program's. */
static bool handle_our_own(int number, siginfo_t *info, ucontext_t *context) {
  if (is_instructions_fault(number, info))
    return burst_on_fault(info, context);
  if ((number != HARMLESS_SIGNAL && number != UNUSED_SIGNAL) || info->si_code != SI_TIMER ||
      info->si_int != SAMPLER_SIGNAL_INFO.si_int)
    return burst_postpones(number, info, context);
  if (number != sampler.signal)
    return true; /* it was pending when we changed signals */
  signal_stack_catch_up(context);
  if (burst_on_signal(info, context) && actions_check_faults())
    burst_begin(context, actions_check_ignored());
  return true;
}

static void on_signal(int number, siginfo_t *info, void *context) {
  if (!handle_our_own(number, info, context))
    run_programs_action(number, info, context);
}

/* A signal stack has room for one handler, and ours would come on top of it. But a handler that
 * blocks nothing may be left by a longjmp that restores no mask. */
static void run_under_programs_mask(int number, siginfo_t *info, void *untyped) {
  ucontext_t *context = untyped;
  KernelAction action = actions_get(number);
  uint64_t mask = *mask_word(&context->uc_sigmask) | action.mask | this_thread.wait_mask;
  if (!(action.flags & SA_NODEFER))
    mask |= SIGNAL_BIT(number) | SIGNAL_BIT(sampler.signal);
  sampler_change_mask(SIG_SETMASK, mask);
  run_programs_action(number, info, context);
}

static void on_signal_with_stack(int number, siginfo_t *info, void *context) {
  if (handle_our_own(number, info, context))
    return;
  if (leave_detour(context))
    timers_open_gap();
  KernelAction action = actions_get(number);
  if (has_handler(&action))
    signal_stack_run(run_under_programs_mask, info, context);
  else
    act_by_default(number, info);
}

/* --- The choice of our signal ---
 *
 * Ours is never blocked, whatever the program asks for. While it is the harmless one, the program
 * has treated the two alike, so the other one's bit in the mask says what it believes. */

static bool has_bit(uint64_t mask, int number) {
  return mask & SIGNAL_BIT(number);
}

static bool treats_both_alike(uint64_t mask) {
  return has_bit(mask, HARMLESS_SIGNAL) == has_bit(mask, UNUSED_SIGNAL);
}

static void change_signal(int number) {
  int old = sampler.signal;
  uint64_t mask = sampler_change_mask(SIG_SETMASK, UINT64_MAX);
  bool is_blocked = has_bit(mask, number);
  timers_stop();
  actions_change_our_signal(number);
  this_thread.blocks_our_signal = is_blocked;
  timers_start();
  mask &= ~(SIGNAL_BIT(old) | SIGNAL_BIT(number));
  sampler_change_mask(SIG_SETMASK, mask | (is_blocked ? SIGNAL_BIT(old) : 0));
  timers_fire_if_exact();
}

static void leave_harmless_signal(void) {
  if (sampler.signal == HARMLESS_SIGNAL && !sampler.has_other_threads && this_thread.is_recorded &&
      sampler_is_active())
    change_signal(UNUSED_SIGNAL);
}

static void note_use_of_harmless_signal(void) {
  program_uses_harmless_signal = true;
  leave_harmless_signal();
}

void signals_before_new_thread(void) {
  if (sampler.has_other_threads)
    return;
  leave_harmless_signal();
  actions_before_second_thread();
}

void signals_after_fork(void) {
  actions_after_fork();
  if (sampler.signal == UNUSED_SIGNAL && !program_uses_harmless_signal && this_thread.is_recorded &&
      has_bit(sampler_change_mask(SIG_BLOCK, 0), HARMLESS_SIGNAL) == this_thread.blocks_our_signal)
    change_signal(HARMLESS_SIGNAL);
}

void signals_note_waiting(const sigset_t *set) {
  if (sigismember(set, HARMLESS_SIGNAL) == 1)
    note_use_of_harmless_signal();
}

void signals_start(void) {
  signal_stack_start();
  program_uses_harmless_signal = actions_in_kernel(HARMLESS_SIGNAL).handler != SIG_DFL ||
                                 !treats_both_alike(sampler_change_mask(SIG_BLOCK, 0));
  sampler.signal = program_uses_harmless_signal ? UNUSED_SIGNAL : HARMLESS_SIGNAL;
  actions_start((Entries){on_signal, on_signal_with_stack}, UNUSED_SIGNAL);
}

/* --- The program's calls --- */

int signals_set_kernel_action(int number, const KernelAction *action, KernelAction *old) {
  if (number == HARMLESS_SIGNAL && action && action->handler != SIG_DFL)
    note_use_of_harmless_signal();
  KernelAction wanted = action ? *action : (KernelAction){0}, before;
  long result = actions_set(number, action ? &wanted : NULL, &before);
  if (result != 0) {
    errno = (int)-result;
    return -1;
  }
  if (old)
    *old = before;
  return 0;
}

int signals_set_action(int number, const struct sigaction *action, struct sigaction *old) {
  if (sampler.original.sigaction(number, NULL, NULL) != 0) /* it keeps some numbers for itself */
    return -1;
  KernelAction wanted = actions_blank(), before;
  if (action) {
    sigset_t mask = action->sa_mask;
    wanted.handler = action->sa_handler;
    wanted.flags |= (unsigned)action->sa_flags;
    wanted.mask = *mask_word(&mask) & ~(SIGNAL_BIT(SIGKILL) | SIGNAL_BIT(SIGSTOP));
  }
  if (signals_set_kernel_action(number, action ? &wanted : NULL, &before) != 0)
    return -1;
  if (old) {
    *old = (struct sigaction){.sa_handler = before.handler,
                              .sa_flags = (int)before.flags,
                              .sa_restorer = before.restorer};
    *mask_word(&old->sa_mask) = before.mask;
  }
  return 0;
}

void signals_unblock_ours(void) {
  uint64_t before = sampler_change_mask(SIG_UNBLOCK, SIGNAL_BIT(sampler.signal));
  this_thread.blocks_our_signal |= has_bit(before, sampler.signal);
}

/* Servers block every signal in their workers, which would then never be sampled. */
int signals_set_mask(int how, const sigset_t *set, sigset_t *old) {
  if (!this_thread.is_recorded)
    return sampler.original.pthread_sigmask(how, set, old);
  sigset_t changed = set ? *set : (sigset_t){0};
  if (!treats_both_alike(*mask_word(&changed)))
    note_use_of_harmless_signal();
  bool was_blocked = this_thread.blocks_our_signal,
       is_named = has_bit(*mask_word(&changed), sampler.signal);
  if (how != SIG_UNBLOCK)
    sigdelset(&changed, sampler.signal);
  int error = sampler.original.pthread_sigmask(how, set ? &changed : NULL, old);
  if (error)
    return error;
  if (old && sampler.signal == HARMLESS_SIGNAL)
    was_blocked = has_bit(*mask_word(old), UNUSED_SIGNAL);
  if (old)
    (was_blocked ? sigaddset : sigdelset)(old, sampler.signal);
  if (set && (is_named || how == SIG_SETMASK))
    this_thread.blocks_our_signal = is_named && how != SIG_UNBLOCK;
  return 0;
}
