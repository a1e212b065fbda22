/* Runs the user's build with the compiler wrappers in its way, and tells what came of it. */
#ifndef AFDO_TOOLS_AFDO_OPTIMIZE_BUILDS_H
#define AFDO_TOOLS_AFDO_OPTIMIZE_BUILDS_H

#include "tools/afdo/optimize/workshop.h"
#include "tools/wrapper/journal.h"
#include "tools/wrapper/wrapper.h"

typedef struct WrappedBuild {
  time_t since; /* all that it wrote is from this second or later, and all else is older */
  Journal journal;
} WrappedBuild;

/* Fails if the command does, or compiles nothing with the wrappers. The journal is read either way.
 * `before` is the build that the folder holds, or NULL. */
bool build_run(Workshop *workshop, WrapperMode mode, const WrappedBuild *before,
               WrappedBuild *build, Error *error);

/* After a build with the profile: prints what the plugin did, and fails if that was too little. */
bool build_check_profile(const Workshop *workshop, const WrappedBuild *build, Error *error);

/* What to type where a build does not compile again by itself. */
const char *build_cleaning_advice(const Workshop *workshop);

#endif
