/* The file in which a compiler lists its inputs, as rules for Make. Ninja and Cargo read it too.
 *
 * clang could list the profile itself, but sccache caches no compile that has the flag for that. */
#ifndef AFDO_TOOLS_WRAPPER_DEPFILE_H
#define AFDO_TOOLS_WRAPPER_DEPFILE_H

#include "support/arena.h"
#include "support/error.h"

/* Adds the profile, unless it is NULL, and then some last lines. The profile joins the first rule.
 * It also gets an empty rule of its own, or Make would stop once it is gone. */
bool depfile_extend(Arena *arena, const char *path, const char *profile, const char *last_lines,
                    Error *error);

#endif
