/* Times one command with two builds of one folder.
 *
 * The command knows only one place for each program and library, and may write files or listen on a
 * port. So the builds take turns: before each run, copies of one build's files are put in place. */
#ifndef AFDO_TOOLS_AFDO_OPTIMIZE_GAIN_H
#define AFDO_TOOLS_AFDO_OPTIMIZE_GAIN_H

#include "tools/afdo/optimize/builds.h"

/* Copies the programs and libraries of the plain build, and lists them. They are looked for among
 * the outputs of its links, in the places of the recorded ones, and below the working folder. */
bool gain_keep_plain(Workshop *workshop, const WrappedBuild *plain, const Words *recorded,
                     Words *kept, Error *error);

/* Once the optimised build is in place: prints the gain. `is_restored` is cleared in the rare case
 * that this build could not be put back afterwards. */
bool gain_measure(Workshop *workshop, const Words *kept, bool *is_restored, Error *error);

#endif
