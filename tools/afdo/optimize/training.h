/* Records the user's typical work until there are enough samples. */
#ifndef AFDO_TOOLS_AFDO_OPTIMIZE_TRAINING_H
#define AFDO_TOOLS_AFDO_OPTIMIZE_TRAINING_H

#include "tools/afdo/optimize/workshop.h"

/* Writes the profile, and lists the programs and libraries in it that were built in the second
 * `since` or later. Fails, and leaves an older profile as it was, if a run fails or has none. */
bool training_run(Workshop *workshop, time_t since, Words *binaries, Error *error);

#endif
