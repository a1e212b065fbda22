#include "tools/sampler/start/preload.h"

#include "tools/sampler/core/recording.h"
#include "tools/sampler/core/sampler.h"

#include <dlfcn.h>
#include <errno.h>
#include <stdlib.h>
#include <unistd.h>

PreloadOriginals preload_original;

#define FIND_ORIGINAL(table, name) (table.name = (__typeof__(table.name))dlsym(RTLD_NEXT, #name))

/* These sanitizers replace functions that the sampler calls, and keep state in them that a burst
 * may interrupt. */
static SamplerProblem find_obstacle(void) {
  bool is_sanitized = dlsym(RTLD_DEFAULT, "__tsan_init") || dlsym(RTLD_DEFAULT, "__msan_init");
  dlerror(); /* or the program would find our failure there */
  return is_sanitized ? PROBLEM_SANITIZER : PROBLEM_NONE;
}

static void start_recording(void) {
  recording_start(getenv(CHANNEL_VARIABLE), find_obstacle());
}

__attribute__((constructor)) void preload_start(void) {
  static bool started;
  if (started)
    return;
  int saved_errno = errno;
  FIND_ORIGINAL(sampler.original, sigaction);
  FIND_ORIGINAL(sampler.original, sigaltstack);
  FIND_ORIGINAL(sampler.original, pthread_sigmask);
  FIND_ORIGINAL(preload_original, pthread_create);
  FIND_ORIGINAL(preload_original, thrd_create);
  FIND_ORIGINAL(preload_original, pthread_cancel);
  FIND_ORIGINAL(preload_original, dlclose);
  started = environ != NULL; /* a sanitizer's runtime starts before the C library */
  if (started)
    start_recording();
  errno = saved_errno;
}

bool preload_is_active(void) {
  preload_start();
  return sampler_is_active();
}
