#include "tools/sampler/core/sampler.h"

Sampler sampler;
_Thread_local Thread this_thread;

void sampler_report(SamplerProblem problem) {
  atomic_store(&sampler.channel->problem, problem);
}

bool sampler_is_active(void) {
  return sampler.channel && arch_system_call(SYS_getpid, 0, 0, 0, 0) == sampler.pid;
}
