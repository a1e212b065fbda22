/* The functions of the C library that start and cancel threads. */
#include "tools/sampler/core/recording.h"
#include "tools/sampler/core/signal_stack.h"
#include "tools/sampler/core/signals.h"
#include "tools/sampler/core/timers.h"
#include "tools/sampler/start/start.h"

#include <execinfo.h>

#pragma weak backtrace

// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name): glibc's are reserved names.

typedef struct Launch {
  void *(*posix_routine)(void *);
  thrd_start_t c11_routine;
  void *argument;
  bool blocks_our_signal;
} Launch;

/* It travels on the new thread's signal stack. A call of free would give the thread a heap. */
static Launch *new_launch(Launch launch) {
  if (!start_is_active())
    return NULL;
  signals_before_new_thread();
  Launch *copy = signal_stack_new();
  launch.blocks_our_signal = this_thread.blocks_our_signal;
  if (copy)
    *copy = launch;
  return copy;
}

static Launch begin_thread(Launch *copy) {
  Launch launch = *copy;
  this_thread.blocks_our_signal = launch.blocks_our_signal;
  recording_start_thread(copy);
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
    return start_original.pthread_create(thread, attributes, routine, argument);
  int error = start_original.pthread_create(thread, attributes, run_posix_thread, launch);
  if (error)
    signal_stack_free(launch);
  timers_fire_if_exact();
  return error;
}

EXPORT int thrd_create(thrd_t *thread, thrd_start_t routine, void *argument) {
  Launch *launch = new_launch((Launch){.c11_routine = routine, .argument = argument});
  if (!launch)
    return start_original.thrd_create(thread, routine, argument);
  int result = start_original.thrd_create(thread, run_c11_thread, launch);
  if (result != thrd_success)
    signal_stack_free(launch);
  timers_fire_if_exact();
  return result;
}

static void *cancel_self(void *unused) {
  pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, NULL);
  start_original.pthread_cancel(pthread_self());
  return unused;
}

/* The library's handler for cancellation may act only on a thread that is in the library's own
 * system call, so it must not find one in a detour. It is set at the first cancellation, in a way
 * that does not pass us. A thread of our own therefore makes that one. glibc would have that thread
 * load its unwinder, under a lock that this one may hold, but backtrace loads it too. */
static void adopt_cancellation(void) {
  enum { FIRST_REAL_TIME_SIGNAL = 32 };
  if (backtrace)
    backtrace((void *[1]){NULL}, 1);
  pthread_t helper;
  if (start_original.pthread_create(&helper, NULL, cancel_self, NULL) == 0)
    pthread_join(helper, NULL);
  for (int number = FIRST_REAL_TIME_SIGNAL; number < SIGRTMIN; number++)
    actions_adopt(number);
}

EXPORT int pthread_cancel(pthread_t thread) {
  static pthread_once_t once = PTHREAD_ONCE_INIT;
  if (start_is_active()) {
    int state;
    pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &state);
    pthread_once(&once, adopt_cancellation);
    pthread_setcancelstate(state, NULL);
  }
  return start_original.pthread_cancel(thread);
}

// NOLINTEND(readability-inconsistent-declaration-parameter-name)
