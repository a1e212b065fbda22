#include "tools/sampler/core/recording.h"

#include "tools/sampler/core/modules.h"
#include "tools/sampler/core/session.h"
#include "tools/sampler/core/signal_stack.h"
#include "tools/sampler/core/signals.h"
#include "tools/sampler/core/timers.h"

#include <errno.h>
#include <pthread.h>

static pthread_key_t thread_key;

static void end_thread(void *unused) {
  (void)unused;
  this_thread.is_recorded = false;
  timers_stop();
  Channel *channel = session_enter();
  if (channel) {
    timers_report_cpu_time(channel);
    session_leave();
  }
  signal_stack_remove();
}

void recording_start_thread(void *signal_stack) {
  int saved_errno = errno;
  this_thread.tid = (int)SYSTEM_CALL(gettid, 0);
  if (signal_stack_add(signal_stack)) {
    pthread_setspecific(thread_key, &this_thread);
    this_thread.is_recorded = true;
    signals_unblock_ours();
    timers_start();
  }
  errno = saved_errno;
  timers_fire_at_birth();
}

/* Timers are not inherited, and the clocks start at 0. */
static void continue_in_child(void) {
  Thread *thread = &this_thread;
  int parent = sampler.pid; /* which may have ended already */
  sampler.pid = (int)SYSTEM_CALL(getpid, 0);
  thread->tid = sampler.pid;
  thread->timer = (Timer){0};
  thread->is_in_gap = false;
  session_after_fork(parent);
  signals_after_fork();
  if (thread->is_recorded && !thread->timer.exists)
    timers_start();
  timers_fire_at_birth();
}

void recording_start(const char *channel_path, SamplerProblem obstacle) {
  system_start();
  timers_calibrate();
  sampler.pid = (int)SYSTEM_CALL(getpid, 0);
  session_start(channel_path);
  SamplerProblem problem = obstacle ? obstacle : arch_start();
  if (problem) {
    session_report(problem);
    return;
  }
  if (pthread_key_create(&thread_key, end_thread) != 0)
    return;
  this_thread.timer.reported_ns = sampler_clock_ns(CLOCK_THREAD_CPUTIME_ID); /* from before exec */
  modules_start();
  signals_start();
  pthread_atfork(NULL, timers_fire_if_exact, continue_in_child);
  recording_start_thread(signal_stack_new());
}
