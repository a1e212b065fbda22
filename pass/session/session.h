/* Which profile a load applies, and with which options: at a link, those of the compile. */
#ifndef AFDO_PASS_SESSION_SESSION_H
#define AFDO_PASS_SESSION_SESSION_H

#include "pass/plugin.h"
#include "pass/session/options.h"
#include "support/file.h"

typedef struct ProfileChoice {
  Options options;
  const char *path; /* NULL if there is no profile to apply */
  InputFile file;
  bool already_annotated; /* by an earlier stage of the build */
} ProfileChoice;

/* The caller closes the file, after a failure too. */
bool choose_profile(Arena *arena, const PassRun *run, ProfileChoice *choice, Error *error);

#endif
