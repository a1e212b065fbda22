/* What the steps of `afdo optimize` share: a temporary folder, and the user's commands. */
#ifndef AFDO_TOOLS_AFDO_OPTIMIZE_WORKSHOP_H
#define AFDO_TOOLS_AFDO_OPTIMIZE_WORKSHOP_H

#include "tools/afdo/optimize/optimize.h"
#include "tools/toolchain/process.h"

#include <time.h>

typedef struct Workshop {
  Arena *arena;
  const OptimizeRequest *request;
  const char *root;    /* the working folder */
  const char *profile; /* the output's absolute path */
  const char *folder;  /* ours; NULL until it is made */
  Words said;          /* the wrappers' messages that have been printed */
} Workshop;

/* From here on, a signal that would end us makes the step at hand fail instead. Commands get no
 * standard input, since each may run many times. workshop_close() must follow, after a failure too.
 */
bool workshop_open(Workshop *workshop, Error *error);

/* Removes the folder. If a signal has come, that then ends us. */
void workshop_close(Workshop *workshop);

const char *workshop_path(const Workshop *workshop, const char *name);

/* Fails if a signal has come. */
bool workshop_may_go_on(Error *error);

/* Runs a shell command with these "NAME=VALUE" added, and fails if it does. `title` names it. */
bool workshop_run(const char *title, const char *command, Words variables, Error *error);

/* A few of these paths, as the user would write them. */
const char *workshop_list(const Workshop *workshop, const Words *paths);

/* Whether there is such a regular file, written in this second or later. */
bool file_is_newer(const char *path, time_t second);

#endif
