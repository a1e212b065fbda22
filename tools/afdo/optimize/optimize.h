/* `afdo optimize`: the whole loop, in the user's own folder. */
#ifndef AFDO_TOOLS_AFDO_OPTIMIZE_OPTIMIZE_H
#define AFDO_TOOLS_AFDO_OPTIMIZE_OPTIMIZE_H

#include "support/arena.h"

#include <stdbool.h>

typedef struct OptimizeRequest {
  const char *build, *train; /* shell commands */
  const char *test, *clean;  /* likewise, or NULL */
  const char *output;
  bool adds_lto;
  double time_limit; /* of the test's rounds */
} OptimizeRequest;

/* Returns the exit status. However it ends, it says which build the folder holds. */
int optimize_run(Arena *arena, const OptimizeRequest *request);

#endif
