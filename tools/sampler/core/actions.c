#include "tools/sampler/core/actions.h"

#include "tools/sampler/core/session.h"
#include "tools/sampler/core/signal_stack.h"
#include "tools/sampler/core/timers.h"

#include <errno.h>

/* As the program set them. */
static KernelAction actions[NSIG];

/* The signals for which we have given the kernel our handler. */
static _Atomic uint64_t wrapped;

/* For changing those. Its holder blocks all signals, and our handlers do without it. */
static _Atomic bool is_locked;

/* What the C library adds to every action: its code for returning from a handler. */
static KernelAction by_library;

static Entries entries;

static sighandler_t as_handler(SignalHandler *handler) {
  return (struct sigaction){.sa_sigaction = handler}.sa_handler;
}

static bool is_ours(const KernelAction *action) {
  return action->handler == as_handler(entries.plain) ||
         action->handler == as_handler(entries.with_stack);
}

static long ask_kernel(int number, const KernelAction *action, KernelAction *old) {
  return SYSTEM_CALL(rt_sigaction, number, action, old, sizeof action->mask);
}

static bool is_signal(int number) {
  return number > 0 && number < NSIG;
}

bool actions_is_always_ours(int number) {
  return is_signal(number) && SIGNAL_BIT(number) & (FAULT_SIGNALS | SIGNAL_BIT(sampler.signal));
}

/* The kernel drops an ignored signal only if the thread that it is for does not block it. Otherwise
 * it wakes another thread, whose system call may then fail. So we leave these unblocked. */
static uint64_t ignored_signals(void) {
  const uint64_t by_default =
      SIGNAL_BIT(SIGCHLD) | SIGNAL_BIT(SIGCONT) | SIGNAL_BIT(SIGURG) | SIGNAL_BIT(SIGWINCH);
  uint64_t ignored = 0;
  for (int number = 1; sampler.has_other_threads && number < NSIG; number++)
    if (actions[number].handler == SIG_IGN ||
        (by_default & SIGNAL_BIT(number) && actions[number].handler == SIG_DFL))
      ignored |= SIGNAL_BIT(number);
  return ignored & ~FAULT_SIGNALS & ~SIGNAL_BIT(sampler.signal);
}

/* On a signal stack, all signals are blocked until the frame is where it belongs. */
static long install(int number) {
  if (!is_signal(number))
    return -EINVAL;
  KernelAction action = actions[number];
  if (number == sampler.signal || (actions_is_always_ours(number) && !has_handler(&action))) {
    action = by_library;
    action.flags |= SA_ONSTACK | SA_RESTART;
  } else if (!has_handler(&action)) {
    wrapped &= ~SIGNAL_BIT(number);
    return ask_kernel(number, &action, NULL);
  }
  if (actions_is_always_ours(number))
    action.flags &= ~(unsigned long)(unsigned)SA_RESETHAND;
  action.flags |= SA_SIGINFO;
  action.handler = as_handler(action.flags & SA_ONSTACK ? entries.with_stack : entries.plain);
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
  atomic_thread_fence(memory_order_release); /* see actions_get() */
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
  if (!is_signal(number))
    return false;
  KernelAction current = {0};
  if (ask_kernel(number, NULL, &current) != 0)
    return true;
  if (wrapped & SIGNAL_BIT(number) && has_handler(&current) && !is_ours(&current))
    return false;
  if (is_ours(&current) && !actions_is_always_ours(number)) /* siginterrupt changes only this */
    actions[number].flags =
        (actions[number].flags & ~(unsigned long)SA_RESTART) | (current.flags & SA_RESTART);
  else if (!is_ours(&current) && (has_handler(&current) || actions_is_always_ours(number)))
    take_action(number, current);
  else if (!is_ours(&current))
    take_default(number, current);
  return true;
}

void actions_adopt(int number) {
  uint64_t mask = lock();
  wrapped &= ~SIGNAL_BIT(number);
  catch_up(number);
  unlock(mask);
}

sighandler_t actions_programs_handler(int number, sighandler_t in_kernel) {
  return is_ours(&(KernelAction){.handler = in_kernel}) ? actions[number].handler : in_kernel;
}

uint64_t actions_check_ignored(void) {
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
bool actions_check_faults(void) {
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

void actions_start(Entries ours, int unused_signal) {
  KernelAction before = actions_in_kernel(unused_signal);
  entries = ours;
  sampler.original.sigaction(unused_signal, &(struct sigaction){.sa_handler = SIG_DFL}, NULL);
  ask_kernel(unused_signal, &before, &by_library);
  for (int number = 1; number < NSIG; number++)
    catch_up(number);
}

KernelAction actions_in_kernel(int number) {
  KernelAction current = {0};
  ask_kernel(number, NULL, &current);
  return current;
}

/* Another thread may be setting it. The new handler must see what that one has made ready for it.
 */
KernelAction actions_get(int number) {
  KernelAction action = actions[number];
  atomic_thread_fence(memory_order_acquire);
  return action;
}

KernelAction actions_blank(void) {
  return by_library;
}

long actions_set(int number, const KernelAction *action, KernelAction *old) {
  uint64_t mask = lock();
  long result;
  if (!catch_up(number) || (action && is_ours(action))) {
    result = ask_kernel(number, action, old);
  } else {
    *old = actions[number];
    result = action ? take_action(number, *action) : 0;
  }
  unlock(mask);
  return result;
}

void actions_reset(int number) {
  actions[number].handler = SIG_DFL;
  install(number);
}

void actions_give_up(int number) {
  ask_kernel(number, &(KernelAction){.handler = SIG_DFL}, NULL);
}

void actions_change_our_signal(int number) {
  int old = sampler.signal;
  bool is_ours_still = catch_up(old);
  sampler.signal = number;
  catch_up(number);
  install(number);
  if (is_ours_still)
    install(old);
}

void actions_before_second_thread(void) {
  uint64_t mask = lock();
  sampler.has_other_threads = true;
  if (catch_up(sampler.signal))
    install(sampler.signal);
  unlock(mask);
}

void actions_after_fork(void) {
  sampler.has_other_threads = is_locked = false;
}
