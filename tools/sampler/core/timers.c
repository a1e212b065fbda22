#include "tools/sampler/core/timers.h"

#include "tools/sampler/core/sampler.h"

#include <time.h>
#include <unistd.h>

void timers_start(void) {
  struct sigevent event = {.sigev_notify = SIGEV_THREAD_ID,
                           .sigev_signo = SAMPLER_SIGNAL,
                           .sigev_value = SAMPLER_SIGNAL_INFO.si_value};
  event._sigev_un._tid = gettid();
  this_thread.has_timer = arch_system_call(SYS_timer_create, CLOCK_THREAD_CPUTIME_ID, (long)&event,
                                           (long)&this_thread.timer, 0) == 0;
  if (!this_thread.has_timer) {
    sampler_report(PROBLEM_NO_TIMER);
    return;
  }
  /* A random phase gives threads shorter than the period their fair chance. */
  const long second = 1000000000, period = sampler.channel->period_us * 1000L;
  long first = 1 + (long)((arch_ticks() * 0x9e3779b97f4a7c15 >> 16) % (uint64_t)period);
  struct itimerspec times = {{period / second, period % second}, {first / second, first % second}};
  arch_system_call(SYS_timer_settime, this_thread.timer, 0, (long)&times, 0);
}

void timers_stop(void) {
  if (this_thread.has_timer)
    arch_system_call(SYS_timer_delete, this_thread.timer, 0, 0, 0);
  this_thread.has_timer = false;
}

void timers_fire_if_exact(void) {
  if (sampler.channel && sampler.channel->exact && this_thread.has_timer)
    arch_system_call(SYS_rt_tgsigqueueinfo, sampler.pid, arch_system_call(SYS_gettid, 0, 0, 0, 0),
                     SAMPLER_SIGNAL, (long)&SAMPLER_SIGNAL_INFO);
}
