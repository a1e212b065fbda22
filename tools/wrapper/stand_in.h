/* The clang that runs a step of C or C++: the build's own if it has a plugin, or else one that
 * stands in for the system's compiler. */
#ifndef AFDO_TOOLS_WRAPPER_STAND_IN_H
#define AFDO_TOOLS_WRAPPER_STAND_IN_H

#include "tools/wrapper/step.h"

/* Fails, with the reason, if there is none. If the build's compiler is a link to ccache, that
 * becomes the step's cache. */
bool stand_in_choose(Step *step, Compiler *compiler, bool *replaces, Error *error);

/* Takes -Werror from a stand-in, whose warnings the project has never seen. Takes -s from a build
 * for recording, which needs its symbols. */
void stand_in_adapt_arguments(Step *step, bool replaces);

#endif
