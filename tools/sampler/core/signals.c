#include "tools/sampler/core/signals.h"

#include "tools/sampler/core/burst.h"

#include <errno.h>
#include <unistd.h>

/* As the program set them. */
static struct sigaction actions[NSIG];

/* The signals to whose masks ours was added. */
static _Atomic uint64_t masks_changed;

/* What our handler may use of a signal stack, besides the kernel's frame. */
enum { HANDLER_STACK_BYTES = 2048 };

static size_t least_signal_stack;

bool signals_is_handled_here(int number) {
  return number > 0 && number < NSIG &&
         SIGNAL_BIT(number) & (FAULT_SIGNALS | SIGNAL_BIT(SAMPLER_SIGNAL));
}

/* Whether the program has ever had a handler that asks for a signal stack. */
static _Atomic bool needs_signal_stack;

static int install(int number);

static bool has_handler(const struct sigaction *action) {
  return action->sa_handler != SIG_DFL && action->sa_handler != SIG_IGN;
}

/* Our signal goes to whichever stack the kernel has. That is the program's only if the program uses
 * it, or it may long have been freed; and only if our handler fits on it. */
static const stack_t *choose_stack(void) {
  Thread *thread = &this_thread;
  thread->uses_our_stack =
      thread->our_stack.ss_sp &&
      (!needs_signal_stack || thread->program_stack.ss_size < least_signal_stack);
  return thread->uses_our_stack ? &thread->our_stack : &thread->program_stack;
}

static void note_action(const struct sigaction *action) {
  if (has_handler(action) && action->sa_flags & SA_ONSTACK &&
      !atomic_exchange(&needs_signal_stack, true) && this_thread.uses_our_stack)
    sampler.original.sigaltstack(choose_stack(), NULL);
}

static void run_programs_action(int number, siginfo_t *info, void *context) {
  struct sigaction *action = &actions[number];
  void (*handler)(int, siginfo_t *, void *) = action->sa_sigaction;
  bool is_fault = number != SAMPLER_SIGNAL && info->si_code > 0; /* which cannot be ignored */
  if (action->sa_handler == SIG_IGN && !is_fault)
    return;
  if (!has_handler(action)) {
    sampler.original.sigaction(number, &(struct sigaction){.sa_handler = SIG_DFL}, NULL);
    arch_system_call(SYS_rt_tgsigqueueinfo, getpid(), gettid(), number, (long)info);
    return;
  }
  if ((unsigned)action->sa_flags & SA_RESETHAND) {
    action->sa_handler = SIG_DFL;
    install(number);
  }
  handler(number, info, context);
}

static void on_our_signal(int number, siginfo_t *info, void *context) {
  if ((info->si_code == SI_TIMER || info->si_code == SI_QUEUE) &&
      info->si_int == SAMPLER_SIGNAL_INFO.si_int) {
    int saved_errno = errno;
    if (this_thread.uses_our_stack && needs_signal_stack) /* since another thread's sigaction */
      ((ucontext_t *)context)->uc_stack = *choose_stack();
    burst_on_signal(context);
    errno = saved_errno;
  } else {
    run_programs_action(number, info, context);
  }
}

/* A fault in a burst ends it. The real instruction then faults again, and the program's handler
 * sees just what it would have seen alone. */
static void on_fault(int number, siginfo_t *info, void *context) {
  bool was_sent = info->si_code <= 0;
  if (was_sent ? !burst_hold_signal(info) : !burst_on_fault(context))
    run_programs_action(number, info, context);
}

/* A signal stack has room for one handler, and ours would come on top of it. But a handler that
 * blocks nothing may be left by a longjmp that restores no mask. */
static bool keep_ours_off_the_stack(struct sigaction *action) {
  if ((action->sa_flags & (SA_ONSTACK | SA_NODEFER)) != SA_ONSTACK ||
      sigismember(&action->sa_mask, SAMPLER_SIGNAL))
    return false;
  sigaddset(&action->sa_mask, SAMPLER_SIGNAL);
  return true;
}

static int install(int number) {
  struct sigaction action = actions[number];
  if (number == SAMPLER_SIGNAL) {
    action = (struct sigaction){.sa_sigaction = on_our_signal,
                                .sa_flags = SA_SIGINFO | SA_ONSTACK | SA_RESTART};
    /* sigfillset would leave out the signal for cancellation. */
    action.sa_mask.__val[0] = UINT64_MAX;
  } else {
    action.sa_flags |= SA_SIGINFO | (has_handler(&action) ? 0 : SA_ONSTACK);
    action.sa_flags = (int)((unsigned)action.sa_flags & ~SA_RESETHAND);
    action.sa_sigaction = on_fault;
    keep_ours_off_the_stack(&action);
  }
  return sampler.original.sigaction(number, &action, NULL);
}

void signals_start(void) {
  least_signal_stack = (size_t)sysconf(_SC_MINSIGSTKSZ) + HANDLER_STACK_BYTES;
  for (int number = 1; number < NSIG; number++) {
    if (sampler.original.sigaction(number, NULL, &actions[number]) != 0)
      continue;
    note_action(&actions[number]);
    if (signals_is_handled_here(number))
      install(number);
  }
}

/* sigset and raw system calls set an action without passing us. */
static void catch_up(int number) {
  struct sigaction current;
  if (sampler.original.sigaction(number, NULL, &current) == 0 && current.sa_sigaction != on_fault &&
      current.sa_sigaction != on_our_signal) {
    actions[number] = current;
    install(number);
  }
}

static int set_other_action(int number, const struct sigaction *action, struct sigaction *old) {
  struct sigaction changed = action ? *action : (struct sigaction){0};
  bool changes_mask = keep_ours_off_the_stack(&changed);
  if (sampler.original.sigaction(number, action ? &changed : NULL, old) != 0)
    return -1;
  if (old && masks_changed & SIGNAL_BIT(number))
    sigdelset(&old->sa_mask, SAMPLER_SIGNAL);
  if (changes_mask)
    masks_changed |= SIGNAL_BIT(number);
  else if (action)
    masks_changed &= ~SIGNAL_BIT(number);
  return 0;
}

int signals_set_action(int number, const struct sigaction *action, struct sigaction *old) {
  if (action)
    note_action(action);
  if (!signals_is_handled_here(number))
    return set_other_action(number, action, old);
  catch_up(number);
  struct sigaction before = actions[number];
  if (action) {
    actions[number] = *action;
    if (install(number) != 0)
      return -1;
  }
  if (old)
    *old = before;
  return 0;
}

void signals_unblock_ours(void) {
  uint64_t ours = SIGNAL_BIT(SAMPLER_SIGNAL), before = 0;
  arch_system_call(SYS_rt_sigprocmask, SIG_UNBLOCK, (long)&ours, (long)&before, sizeof ours);
  this_thread.blocks_our_signal |= (before & ours) != 0;
}

/* Servers block every signal in their workers, which would then never be sampled. */
int signals_set_mask(int how, const sigset_t *set, sigset_t *old) {
  bool blocked = this_thread.blocks_our_signal;
  bool named = set && sigismember(set, SAMPLER_SIGNAL) == 1;
  sigset_t changed = set ? *set : (sigset_t){0};
  if (how != SIG_UNBLOCK)
    sigdelset(&changed, SAMPLER_SIGNAL);
  int error = sampler.original.pthread_sigmask(how, set ? &changed : NULL, old);
  if (error)
    return error;
  if (old)
    (blocked ? sigaddset : sigdelset)(old, SAMPLER_SIGNAL);
  if (set && (named || how == SIG_SETMASK))
    this_thread.blocks_our_signal = named && how != SIG_UNBLOCK;
  return 0;
}

static int swap_stacks(const stack_t *stack, stack_t *old) {
  Thread *thread = &this_thread;
  stack_t before, wanted = stack ? *stack : (stack_t){0};
  if (sampler.original.sigaltstack(stack ? &wanted : NULL, &before) != 0)
    return -1;
  if (old)
    *old = thread->uses_our_stack ? thread->program_stack : before;
  if (!stack)
    return 0;
  bool disabled = wanted.ss_flags & SS_DISABLE;
  thread->program_stack = disabled ? (stack_t){.ss_flags = SS_DISABLE} : wanted;
  return sampler.original.sigaltstack(choose_stack(), NULL);
}

/* The kernel has the program's stack for a moment, to check it. Our signal must not come then. */
int signals_set_stack(const stack_t *stack, stack_t *old) {
  uint64_t ours = SIGNAL_BIT(SAMPLER_SIGNAL), before = 0;
  arch_system_call(SYS_rt_sigprocmask, SIG_BLOCK, (long)&ours, (long)&before, sizeof ours);
  int result = swap_stacks(stack, old);
  arch_system_call(SYS_rt_sigprocmask, SIG_SETMASK, (long)&before, 0, sizeof before);
  return result;
}
