/* Finds inlined C++ functions in a profile of GCC's code. Its debug information names one with
 * internal linkage by its bare identifier, and a constructor or destructor as the variant C4 or D4,
 * which clang does not have. */
#ifndef AFDO_PROFILE_STALE_GCC_NAMES_H
#define AFDO_PROFILE_STALE_GCC_NAMES_H

#include "profile/stale/edits.h"

typedef VEC(Rename) Renames;

/* Selects the names that GCC would give the module's functions, but for any that two would share.
 * Once the profile is read again, those that it mentions are true renames. */
Renames gcc_names_select(Arena *arena, const Bodies *bodies, Selection *selection);

#endif
