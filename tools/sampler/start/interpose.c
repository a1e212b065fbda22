/* The functions of the C library that the sampler replaces, besides those in waits.c.
 *
 * dlopen is not among them, since its search path depends on who calls it. */
#include "tools/sampler/core/modules.h"
#include "tools/sampler/core/recording.h"
#include "tools/sampler/core/signals.h"
#include "tools/sampler/core/timers.h"
#include "tools/sampler/start/preload.h"

#include <dlfcn.h>
#include <errno.h>
#include <stdlib.h>
#include <sys/mman.h>

// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name): glibc's are reserved names.

static bool is_active(void) {
  preload_start();
  return sampler_is_active();
}

EXPORT int sigaction(int number, const struct sigaction *action, struct sigaction *old) {
  return is_active() ? signals_set_action(number, action, old)
                     : sampler.original.sigaction(number, action, old);
}

/* The older ways to set a handler reach the C library's sigaction without passing ours. */
static sighandler_t set_handler(const char *name, int number, sighandler_t handler,
                                unsigned flags) {
  static sighandler_t (*_Atomic originals[2])(int, sighandler_t);
  if (!is_active() || !signals_is_handled_here(number) || handler == SIG_ERR) {
    bool is_bsd = flags == SA_RESTART;
    if (!originals[is_bsd])
      originals[is_bsd] = (sighandler_t (*)(int, sighandler_t))dlsym(RTLD_NEXT, name);
    return originals[is_bsd](number, handler);
  }
  struct sigaction action = {.sa_handler = handler, .sa_flags = (int)flags}, old;
  return signals_set_action(number, &action, &old) == 0 ? old.sa_handler : SIG_ERR;
}

EXPORT sighandler_t signal(int number, sighandler_t handler) {
  return set_handler("signal", number, handler, SA_RESTART);
}

EXPORT sighandler_t sysv_signal(int number, sighandler_t handler) {
  return set_handler("sysv_signal", number, handler, SA_RESETHAND | SA_NODEFER);
}

/* What `signal` means in strict ISO C. */
EXPORT sighandler_t __sysv_signal(int number, sighandler_t handler) {
  return sysv_signal(number, handler);
}

EXPORT int pthread_sigmask(int how, const sigset_t *set, sigset_t *old) {
  preload_start();
  return sampler.channel ? signals_set_mask(how, set, old)
                         : sampler.original.pthread_sigmask(how, set, old);
}

EXPORT int sigprocmask(int how, const sigset_t *set, sigset_t *old) {
  int error = pthread_sigmask(how, set, old);
  if (error)
    errno = error;
  return error ? -1 : 0;
}

EXPORT int sigaltstack(const stack_t *stack, stack_t *old) {
  return is_active() ? signals_set_stack(stack, old) : sampler.original.sigaltstack(stack, old);
}

typedef struct Launch {
  void *(*posix_routine)(void *);
  thrd_start_t c11_routine;
  void *argument;
  bool blocks_our_signal;
} Launch;

static Launch *new_launch(Launch launch) {
  Launch *copy = is_active() ? malloc(sizeof *copy) : NULL;
  launch.blocks_our_signal = this_thread.blocks_our_signal;
  if (copy)
    *copy = launch;
  return copy;
}

static Launch begin_thread(Launch *copy) {
  Launch launch = *copy;
  free(copy);
  this_thread.blocks_our_signal = launch.blocks_our_signal;
  recording_start_thread();
  return launch;
}

static void *run_posix_thread(void *copy) {
  Launch launch = begin_thread(copy);
  return launch.posix_routine(launch.argument);
}

static int run_c11_thread(void *copy) {
  Launch launch = begin_thread(copy);
  return launch.c11_routine(launch.argument);
}

EXPORT int pthread_create(pthread_t *thread, const pthread_attr_t *attributes,
                          void *(*routine)(void *), void *argument) {
  Launch *launch = new_launch((Launch){.posix_routine = routine, .argument = argument});
  if (!launch)
    return preload_original.pthread_create(thread, attributes, routine, argument);
  int error = preload_original.pthread_create(thread, attributes, run_posix_thread, launch);
  if (error)
    free(launch);
  return error;
}

EXPORT int thrd_create(thrd_t *thread, thrd_start_t routine, void *argument) {
  Launch *launch = new_launch((Launch){.c11_routine = routine, .argument = argument});
  if (!launch)
    return preload_original.thrd_create(thread, routine, argument);
  int result = preload_original.thrd_create(thread, run_c11_thread, launch);
  if (result != thrd_success)
    free(launch);
  return result;
}

EXPORT int dlclose(void *library) {
  preload_start();
  modules_begin_change();
  int result = preload_original.dlclose(library);
  modules_end_change();
  timers_fire_if_exact();
  return result;
}

EXPORT int mprotect(void *address, size_t length, int protection) {
  /* An allocator may call this from inside dlsym, so it cannot wait for the sampler to start. */
  if (protection & PROT_WRITE)
    modules_note_writable((uint64_t)address, length);
  long result = arch_system_call(SYS_mprotect, (long)address, (long)length, protection, 0);
  if (result < 0)
    errno = (int)-result;
  return result < 0 ? -1 : 0;
}

// NOLINTEND(readability-inconsistent-declaration-parameter-name)
