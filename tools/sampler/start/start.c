#include "tools/sampler/start/start.h"

#include "tools/sampler/core/modules.h"
#include "tools/sampler/core/recording.h"
#include "tools/sampler/core/sizes.h"

#include <errno.h>
#include <stdlib.h>
#include <sys/auxv.h>
#include <unistd.h>

StartOriginals start_original;

#define FIND_ORIGINAL(table, name) (table.name = (__typeof__(table.name))form_find_original(#name))
#define FIND_OTHER_ORIGINAL(name) FIND_ORIGINAL(start_original, name);

const RecordableNote *start_programs_note(void) {
  return modules_find_programs_note(RECORDABLE_NOTE_NAME, RECORDABLE_NOTE_TYPE);
}

/* Whoever runs a setuid program must not get its addresses, nor have it write to a file. */
static void start_recording(void) {
  SamplerProblem obstacle = PROBLEM_NONE;
  if (getauxval(AT_SECURE) || !form_is_in_charge(&obstacle))
    return;
  sizes_start(form_find_original);
  recording_start(getenv(CHANNEL_VARIABLE), obstacle);
}

void start_once(void) {
  static bool started;
  if (started)
    return;
  int saved_errno = errno;
  FIND_ORIGINAL(sampler.original, sigaction);
  FIND_ORIGINAL(sampler.original, sigaltstack);
  FIND_ORIGINAL(sampler.original, pthread_sigmask);
  FOR_EACH_ORIGINAL(FIND_OTHER_ORIGINAL)
  started = environ != NULL; /* a sanitizer's runtime starts before the C library */
  if (started)
    start_recording();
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
