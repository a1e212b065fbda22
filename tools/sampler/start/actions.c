/* The functions of the C library that set a signal's action, the mask or the signal stack. */
#include "tools/sampler/core/modules.h"
#include "tools/sampler/core/signal_stack.h"
#include "tools/sampler/core/signals.h"
#include "tools/sampler/start/start.h"

#include <errno.h>

#pragma GCC diagnostic ignored "-Wdeprecated-declarations"

// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name): glibc's are reserved names.

/* musl notes the handlers that pass through it: sem_wait fails with EINTR only once it has seen one
 * without SA_RESTART, and posix_spawn resets only those that it has seen. */
static void show_to_library(int number) {
  struct sigaction installed;
  if (!modules_have_glibc() && sampler.original.sigaction(number, NULL, &installed) == 0)
    sampler.original.sigaction(number, &installed, NULL);
}

EXPORT int sigaction(int number, const struct sigaction *action, struct sigaction *old) {
  if (!start_is_active()) {
    int result = sampler.original.sigaction(number, action, old);
    if (result == 0 && old)
      old->sa_handler = actions_programs_handler(number, old->sa_handler);
    return result;
  }
  int result = signals_set_action(number, action, old);
  if (result == 0 && action)
    show_to_library(number);
  return result;
}

EXPORT int pthread_sigmask(int how, const sigset_t *set, sigset_t *old) {
  start_once();
  return signals_set_mask(how, set, old);
}

EXPORT int sigprocmask(int how, const sigset_t *set, sigset_t *old) {
  int error = pthread_sigmask(how, set, old);
  if (error)
    errno = error;
  return error ? -1 : 0;
}

EXPORT int sigaltstack(const stack_t *stack, stack_t *old) {
  return start_is_active() ? signal_stack_set(stack, old)
                           : sampler.original.sigaltstack(stack, old);
}

/* The older ways reach the C library's sigaction without passing ours. */

static sighandler_t set_handler(int number, sighandler_t handler, unsigned flags) {
  struct sigaction action = {.sa_handler = handler, .sa_flags = (int)flags}, old;
  if (handler != SIG_ERR)
    return sigaction(number, &action, &old) == 0 ? old.sa_handler : SIG_ERR;
  errno = EINVAL;
  return SIG_ERR;
}

/* Only the library knows whether siginterrupt has been called. */
EXPORT sighandler_t signal(int number, sighandler_t handler) {
  struct sigaction old;
  if (!start_is_active())
    return actions_programs_handler(number, start_original.signal(number, handler));
  if (actions_is_always_ours(number))
    return set_handler(number, handler, SA_RESTART);
  if (sigaction(number, NULL, &old) != 0 || start_original.signal(number, handler) == SIG_ERR)
    return SIG_ERR;
  actions_adopt(number);
  return old.sa_handler;
}

// NOLINTNEXTLINE(misc-use-internal-linkage): the headers no longer declare it.
EXPORT sighandler_t bsd_signal(int number, sighandler_t handler);

sighandler_t bsd_signal(int number, sighandler_t handler) {
  return signal(number, handler);
}

EXPORT sighandler_t ssignal(int number, sighandler_t handler) {
  return signal(number, handler);
}

EXPORT sighandler_t sysv_signal(int number, sighandler_t handler) {
  return set_handler(number, handler, SA_RESETHAND | SA_NODEFER);
}

/* What `signal` means in strict ISO C. */
EXPORT sighandler_t __sysv_signal(int number, sighandler_t handler) {
  return sysv_signal(number, handler);
}

EXPORT int sigignore(int number) {
  return set_handler(number, SIG_IGN, 0) == SIG_ERR ? -1 : 0;
}

EXPORT sighandler_t sigset(int number, sighandler_t handler) {
  struct sigaction action = {.sa_handler = handler}, old;
  sigset_t one = {0}, before;
  if (sigaddset(&one, number) != 0 ||
      sigaction(number, handler == SIG_HOLD ? NULL : &action, &old) != 0 ||
      sigprocmask(handler == SIG_HOLD ? SIG_BLOCK : SIG_UNBLOCK, &one, &before) != 0)
    return SIG_ERR;
  return sigismember(&before, number) ? SIG_HOLD : old.sa_handler;
}

// NOLINTEND(readability-inconsistent-declaration-parameter-name)
