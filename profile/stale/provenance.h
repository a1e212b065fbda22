/* Marks in a symbol list, which say where the profiled program's functions came from.
 *
 * A compile sees one file. That it does not know a function of the profile means nothing, unless
 * the function used to be in this file. LLVM takes a mark for the name of a function that it never
 * meets. */
#ifndef AFDO_PROFILE_STALE_PROVENANCE_H
#define AFDO_PROFILE_STALE_PROVENANCE_H

#include "profile/formats/selection.h"

/* The list has the marks below. */
#define PROVENANCE_IS_LISTED "afdo.provenance"

/* A function that ran was defined in this source, which is the GUID of a file's name. */
Str provenance_in_source(Arena *arena, Guid function, Guid source);

/* A function was compiled, but the list may not call it cold: it was dropped, or folded. */
Str provenance_existed(Arena *arena, Guid function);

/* Has the next reading look for a mark. The second says whether that has found it. */
void provenance_ask(Selection *selection, Str mark);
bool provenance_is_found(const Selection *selection, Str mark);

#endif
