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

/* The GUIDs of a file's name, and of that with the name of its folder. */
typedef struct Source {
  Guid name, folder_and_name;
} Source;

/* A function that ran was defined in this source. It has a mark for each of the two. */
Str provenance_in_source(Arena *arena, Guid function, Guid source);

/* A function was compiled, but the list may not call it cold: it was dropped, or folded. */
Str provenance_existed(Arena *arena, Guid function);

/* A Rust function with this legacy name was that instance of its path. The second takes such a mark
 * apart, and returns false for any other name. */
Str provenance_rust_instance(Arena *arena, uint64_t instance, Str name);
bool provenance_read_rust_instance(Str mark, uint64_t *instance, Str *hash);

/* Has the next reading look for a mark. The second says whether that has found it. */
void provenance_ask(Selection *selection, Str mark);
bool provenance_is_found(const Selection *selection, Str mark);

typedef enum Whereabouts { WAS_ELSEWHERE, WAS_IN_NAMESAKE_FILE, WAS_IN_THIS_FILE } Whereabouts;

/* The same, for both marks of a function. The first returns false if it has been asked before. */
bool provenance_ask_source(Selection *selection, Guid function, Source source);
Whereabouts provenance_whereabouts(const Selection *selection, Guid function, Source source);

#endif
