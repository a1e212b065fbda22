/* Coroutines in line-based profiles.
 *
 * LLVM splits a coroutine f into f itself, which starts it, and the parts f.resume, f.destroy and
 * f.cleanup. A profile is applied before that, so the parts' samples are of use only as f's. Probes
 * need none of this, as they name f wherever they end up. */
#ifndef AFDO_PROFILE_STALE_COROUTINES_H
#define AFDO_PROFILE_STALE_COROUTINES_H

#include "profile/formats/selection.h"

/* f for a part of the coroutine f; empty for any other name. */
Str coroutine_of_part(Str name);

/* Has the parts of this coroutine loaded too. */
void coroutine_select_parts(Selection *selection, Str coroutine);

/* Adds each part, inlined or not, to its coroutine's base profile. A resumption is not an entry of
 * the coroutine, and its caller keeps the part as its target. If the profile is line-based and
 * names a part, pointers into the tree die. */
void coroutine_join_parts(Profile *profile);

#endif
