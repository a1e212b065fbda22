#include "tools/sampler/start/start.h"

#include "tools/sampler/core/modules.h"
#include "tools/sampler/core/recording.h"

#include <errno.h>
#include <stdlib.h>
#include <unistd.h>

StartOriginals start_original;

#define FIND_ORIGINAL(table, name) (table.name = (__typeof__(table.name))form_find_original(#name))

const RecordableNote *start_programs_note(void) {
  return modules_find_programs_note(RECORDABLE_NOTE_NAME, RECORDABLE_NOTE_TYPE);
}

void start_once(void) {
  static bool started;
  if (started)
    return;
  int saved_errno = errno;
  FIND_ORIGINAL(sampler.original, sigaction);
  FIND_ORIGINAL(sampler.original, sigaltstack);
  FIND_ORIGINAL(sampler.original, pthread_sigmask);
  FIND_ORIGINAL(start_original, pthread_create);
  FIND_ORIGINAL(start_original, thrd_create);
  FIND_ORIGINAL(start_original, pthread_cancel);
  FIND_ORIGINAL(start_original, dlclose);
  started = environ != NULL; /* a sanitizer's runtime starts before the C library */
  SamplerProblem obstacle = PROBLEM_NONE;
  if (started && form_is_in_charge(&obstacle))
    recording_start(getenv(CHANNEL_VARIABLE), obstacle);
  errno = saved_errno;
}

/* The earliest priority that is not the implementation's: before the program's own constructors. */
__attribute__((constructor(101))) static void construct(void) {
  start_once();
}

bool start_is_active(void) {
  start_once();
  return sampler_is_active();
}
