#include "tools/sampler/core/signals.h"

#include "tools/sampler/core/burst.h"
#include "tools/sampler/core/session.h"
#include "tools/sampler/core/signal_stack.h"
#include "tools/sampler/core/timers.h"

#include <errno.h>

/* Programs leave the second alone. They count up from the first real-time signal, and runtimes take
 * the last few. */
enum { HARMLESS_SIGNAL = SIGURG, UNUSED_SIGNAL = 60 };

/* As the program set them. */
static KernelAction actions[NSIG];

/* The signals for which we have given the kernel our handler. */
static _Atomic uint64_t wrapped;

/* For changing those. Its holder blocks all signals, and our handlers do without it. */
static _Atomic bool is_locked;

/* What the C library adds to every action: its code for returning from a handler. */
static KernelAction by_library;

static bool has_other_threads, program_uses_harmless_signal;

static void on_signal(int number, siginfo_t *info, void *context);
static void on_signal_with_stack(int number, siginfo_t *info, void *context);

/* --- Actions --- */

static bool has_handler(const KernelAction *action) {
  return action->handler != SIG_DFL && action->handler != SIG_IGN;
}

static sighandler_t as_handler(SignalHandler *handler) {
  return (struct sigaction){.sa_sigaction = handler}.sa_handler;
}

static bool is_ours(const KernelAction *action) {
  return action->handler == as_handler(on_signal) ||
         action->handler == as_handler(on_signal_with_stack);
}

static long ask_kernel(int number, const KernelAction *action, KernelAction *old) {
  return SYSTEM_CALL(rt_sigaction, number, action, old, sizeof action->mask);
}

bool signals_is_handled_here(int number) {
  return number > 0 && number < NSIG &&
         SIGNAL_BIT(number) & (FAULT_SIGNALS | SIGNAL_BIT(sampler.signal));
}

/* The kernel drops an ignored signal only if the thread that it is for does not block it. Otherwise
 * it wakes another thread, whose system call may then fail. So we leave these unblocked. */
static uint64_t ignored_signals(void) {
  const uint64_t by_default =
      SIGNAL_BIT(SIGCHLD) | SIGNAL_BIT(SIGCONT) | SIGNAL_BIT(SIGURG) | SIGNAL_BIT(SIGWINCH);
  uint64_t ignored = 0;
  for (int number = 1; has_other_threads && number < NSIG; number++)
    if (actions[number].handler == SIG_IGN ||
        (by_default & SIGNAL_BIT(number) && actions[number].handler == SIG_DFL))
      ignored |= SIGNAL_BIT(number);
  return ignored & ~FAULT_SIGNALS & ~SIGNAL_BIT(sampler.signal);
}

/* On a signal stack, all signals are blocked until the frame is where it belongs. */
static long install(int number) {
  KernelAction action = actions[number];
  if (number == sampler.signal || (signals_is_handled_here(number) && !has_handler(&action))) {
    action = by_library;
    action.flags |= SA_ONSTACK | SA_RESTART;
  } else if (!has_handler(&action)) {
    wrapped &= ~SIGNAL_BIT(number);
    return ask_kernel(number, &action, NULL);
  }
  if (signals_is_handled_here(number))
    action.flags &= ~(unsigned long)(unsigned)SA_RESETHAND;
  action.flags |= SA_SIGINFO;
  action.handler = as_handler(action.flags & SA_ONSTACK ? on_signal_with_stack : on_signal);
  if (action.flags & SA_ONSTACK)
    action.mask = number == sampler.signal ? ~ignored_signals() : UINT64_MAX;
  wrapped |= SIGNAL_BIT(number);
  return ask_kernel(number, &action, NULL);
}

static long take_action(int number, KernelAction action) {
  KernelAction before = actions[number];
  if (has_handler(&action) && action.flags & SA_ONSTACK)
    signal_stack_note_wanted();
  uint64_t was_ignored = ignored_signals();
  actions[number] = action;
  if (ignored_signals() != was_ignored)
    install(sampler.signal);
  long result = install(number);
  if (result != 0)
    actions[number] = before;
  return result;
}

static void take_default(int number, KernelAction action) {
  wrapped &= ~SIGNAL_BIT(number);
  actions[number] = action;
}

static uint64_t lock(void) {
  uint64_t mask = sampler_change_mask(SIG_SETMASK, ~FAULT_SIGNALS);
  while (atomic_exchange(&is_locked, true))
    SYSTEM_CALL(nanosleep, &(struct timespec){.tv_nsec = 10000}, 0);
  return mask;
}

static void unlock(uint64_t mask) {
  is_locked = false;
  sampler_change_mask(SIG_SETMASK, mask);
  timers_fire_if_exact();
}

/* Brings our copy of an action up to date. Returns false if a handler that did not pass us has
 * taken the place of ours. That one may pass signals on to ours, so it must not be called from
 * there. */
static bool catch_up(int number) {
  KernelAction current = {0};
  if (ask_kernel(number, NULL, &current) != 0)
    return true;
  if (wrapped & SIGNAL_BIT(number) && has_handler(&current) && !is_ours(&current))
    return false;
  if (is_ours(&current) && !signals_is_handled_here(number)) /* siginterrupt changes only this */
    actions[number].flags =
        (actions[number].flags & ~(unsigned long)SA_RESTART) | (current.flags & SA_RESTART);
  else if (!is_ours(&current) && (has_handler(&current) || signals_is_handled_here(number)))
    take_action(number, current);
  else if (!is_ours(&current))
    take_default(number, current);
  return true;
}

void signals_adopt(int number) {
  uint64_t mask = lock();
  wrapped &= ~SIGNAL_BIT(number);
  catch_up(number);
  unlock(mask);
}

sighandler_t signals_programs_handler(int number, sighandler_t in_kernel) {
  return is_ours(&(KernelAction){.handler = in_kernel}) ? actions[number].handler : in_kernel;
}

/* Those of them that no raw system call has given a handler. */
static uint64_t check_ignored(void) {
  uint64_t ignored = ignored_signals();
  for (int number = 1; number < NSIG; number++) {
    KernelAction current = {0};
    if (ignored & SIGNAL_BIT(number) &&
        (ask_kernel(number, NULL, &current) != 0 || current.handler != actions[number].handler))
      ignored &= ~SIGNAL_BIT(number);
  }
  return ignored;
}

/* A handler that was set by a raw system call would see faults in a copy. It may pass them on to
 * ours, so it cannot be taken over. */
static bool faults_come_to_us(void) {
  static const int FAULTS[] = {SIGSEGV, SIGBUS, SIGILL, SIGFPE};
  for (size_t i = 0; i < sizeof FAULTS / sizeof *FAULTS; i++) {
    KernelAction current = {0};
    if (ask_kernel(FAULTS[i], NULL, &current) == 0 && is_ours(&current))
      continue;
    if (has_handler(&current) || take_action(FAULTS[i], current) != 0) {
      session_report(PROBLEM_FOREIGN_HANDLER);
      return false;
    }
  }
  return true;
}

/* --- Handlers --- */

static void act_by_default(int number, const siginfo_t *info) {
  bool is_fault =
      SIGNAL_BIT(number) & FAULT_SIGNALS && info->si_code > 0; /* so it is not ignored */
  bool seems_blocked = number == sampler.signal && this_thread.blocks_our_signal;
  if (number == HARMLESS_SIGNAL || seems_blocked ||
      (actions[number].handler == SIG_IGN && !is_fault))
    return;
  /* For any other signal, a thread that holds the lock is about to tell the kernel. */
  if (signals_is_handled_here(number))
    ask_kernel(number, &(KernelAction){.handler = SIG_DFL}, NULL);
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
  KernelAction action = actions[number];
  if (!has_handler(&action)) {
    act_by_default(number, info);
    return;
  }
  if (action.flags & (unsigned)SA_RESETHAND && signals_is_handled_here(number)) {
    actions[number].handler = SIG_DFL;
    install(number);
  }
  SignalHandler *handler = (struct sigaction){.sa_handler = action.handler}.sa_sigaction;
  if (was_followed && sampler.is_exact)
    run_and_follow(handler, number, info, context);
  else
    handler(number, info, context);
}

/* Returns false if the signal is the program's. */
static bool handle_our_own(int number, siginfo_t *info, ucontext_t *context) {
  if (SIGNAL_BIT(number) & FAULT_SIGNALS && info->si_code > 0)
    return burst_on_fault(info, context);
  if ((number != HARMLESS_SIGNAL && number != UNUSED_SIGNAL) || info->si_code != SI_TIMER ||
      info->si_int != SAMPLER_SIGNAL_INFO.si_int)
    return burst_postpones(number, info, context);
  if (number != sampler.signal)
    return true; /* it was pending when we changed signals */
  signal_stack_catch_up(context);
  if (burst_on_signal(info, context) && faults_come_to_us())
    burst_begin(context, check_ignored());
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
  const KernelAction *action = &actions[number];
  uint64_t mask = *mask_word(&context->uc_sigmask) | action->mask | this_thread.wait_mask;
  if (!(action->flags & SA_NODEFER))
    mask |= SIGNAL_BIT(number) | SIGNAL_BIT(sampler.signal);
  sampler_change_mask(SIG_SETMASK, mask);
  run_programs_action(number, info, context);
}

static void on_signal_with_stack(int number, siginfo_t *info, void *context) {
  if (handle_our_own(number, info, context))
    return;
  if (leave_detour(context))
    timers_open_gap();
  if (has_handler(&actions[number]))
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
  bool is_ours_still = catch_up(old);
  sampler.signal = number;
  catch_up(number);
  install(number);
  if (is_ours_still)
    install(old);
  this_thread.blocks_our_signal = is_blocked;
  timers_start();
  mask &= ~(SIGNAL_BIT(old) | SIGNAL_BIT(number));
  sampler_change_mask(SIG_SETMASK, mask | (is_blocked ? SIGNAL_BIT(old) : 0));
  timers_fire_if_exact();
}

static void leave_harmless_signal(void) {
  if (sampler.signal == HARMLESS_SIGNAL && !has_other_threads && this_thread.is_recorded &&
      sampler_is_active())
    change_signal(UNUSED_SIGNAL);
}

static void note_use_of_harmless_signal(void) {
  program_uses_harmless_signal = true;
  leave_harmless_signal();
}

void signals_before_new_thread(void) {
  if (has_other_threads)
    return;
  leave_harmless_signal();
  uint64_t mask = lock();
  has_other_threads = true;
  if (catch_up(sampler.signal))
    install(sampler.signal);
  unlock(mask);
}

void signals_after_fork(void) {
  has_other_threads = is_locked = false;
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
  ask_kernel(UNUSED_SIGNAL, NULL, &actions[UNUSED_SIGNAL]);
  sampler.original.sigaction(UNUSED_SIGNAL, &(struct sigaction){.sa_handler = SIG_DFL}, NULL);
  ask_kernel(UNUSED_SIGNAL, &actions[UNUSED_SIGNAL], &by_library);

  ask_kernel(HARMLESS_SIGNAL, NULL, &actions[HARMLESS_SIGNAL]);
  program_uses_harmless_signal = actions[HARMLESS_SIGNAL].handler != SIG_DFL ||
                                 !treats_both_alike(sampler_change_mask(SIG_BLOCK, 0));
  sampler.signal = program_uses_harmless_signal ? UNUSED_SIGNAL : HARMLESS_SIGNAL;
  for (int number = 1; number < NSIG; number++)
    catch_up(number);
}

/* --- The program's calls --- */

int signals_set_kernel_action(int number, const KernelAction *action, KernelAction *old) {
  if (number == HARMLESS_SIGNAL && action && action->handler != SIG_DFL)
    note_use_of_harmless_signal();
  KernelAction wanted = action ? *action : (KernelAction){0}, before;
  uint64_t mask = lock();
  long result;
  if (!catch_up(number) || is_ours(&wanted)) {
    result = ask_kernel(number, action ? &wanted : NULL, &before);
  } else {
    before = actions[number];
    result = action ? take_action(number, wanted) : 0;
  }
  unlock(mask);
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
  KernelAction wanted = by_library, before;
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
