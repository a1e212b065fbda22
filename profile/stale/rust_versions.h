/* Finds the profiles of Rust functions whose names have other hashes by now.
 *
 * A new version of a crate renames all its functions, and those of the crates that use it. Nothing
 * needs to be guessed, as the rest of a name says which function it is. A legacy name may not, and
 * then a mark in the symbol list does. What is still in doubt is left to renames.h. */
#ifndef AFDO_PROFILE_STALE_RUST_VERSIONS_H
#define AFDO_PROFILE_STALE_RUST_VERSIONS_H

#include "profile/stale/edits.h"

typedef struct RustFunction {
  Symbol function;
  uint64_t instance, checksum; /* either may be 0 */
  bool is_defined;
} RustFunction;

typedef VEC(RustFunction) RustFunctions;

/* Start one as `(RustSearch){.selection = …}`, after the first reading. Free the arena in the end.
 */
typedef struct RustSearch {
  Arena arena;
  Selection *selection;
  Map by_key, by_instance;
  VEC(struct Lineage *) lineages;
  bool has_marks;
} RustSearch;

/* Returns whether it is worth hearing all the file's names, with rust_versions_hear() as the
 * listener. The functions must outlast the search. */
bool rust_versions_want_names(RustSearch *search, const RustFunctions *functions);
void rust_versions_hear(void *self, Guid md5, Str name);

/* Selects the old names that were heard. Returns whether there are any to read. */
bool rust_versions_select(RustSearch *search);

/* After that reading, renames those that ran, and tells the selection of those that did not. */
void rust_versions_rename(const RustSearch *search, const Outlines *outlines, Edits *edits);

#endif
