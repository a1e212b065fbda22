#include "tools/sampler/core/sampler.h"

Sampler sampler;
_Thread_local Thread this_thread;

bool sampler_is_active(void) {
  return sampler.signal && SYSTEM_CALL(getpid, 0) == sampler.pid;
}

uint64_t sampler_clock_ns(clockid_t clock) {
  struct timespec now = {0};
  SYSTEM_CALL(clock_gettime, clock, &now);
  return (uint64_t)now.tv_sec * 1000000000 + (uint64_t)now.tv_nsec;
}

void sampler_raise(int number, const siginfo_t *info) {
  long pid = SYSTEM_CALL(getpid, 0), tid = SYSTEM_CALL(gettid, 0);
  if (SYSTEM_CALL(rt_tgsigqueueinfo, pid, tid, number, info) != 0 && info != &SAMPLER_SIGNAL_INFO)
    SYSTEM_CALL(tgkill, pid, tid, number);
}

uint64_t sampler_change_mask(int how, uint64_t mask) {
  uint64_t before = 0;
  SYSTEM_CALL(rt_sigprocmask, how, &mask, &before, sizeof mask);
  return before;
}
