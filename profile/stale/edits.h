/* How the code has changed since it was profiled, and the profile brought up to date with that. */
#ifndef AFDO_PROFILE_STALE_EDITS_H
#define AFDO_PROFILE_STALE_EDITS_H

#include "profile/stale/match.h"

typedef struct Rename {
  Symbol from, to; /* the profile's name, and the module's */
} Rename;

/* Start one as `(Edits){.arena = …}`. */
typedef struct Edits {
  Arena *arena;
  VEC(Rename *) renames;
  VEC(Match *) matches;
  Map rename_by_old, rename_by_new, match_by_version, match_by_function;
} Edits;

/* These do nothing if that old name, or that old version, has an edit already. Names are copied.
 * The selection learns to load the old name in place of the new. */
void edits_add_rename(Edits *edits, Selection *selection, Rename rename);
void edits_add_match(Edits *edits, Match match);

/* These go by the module's name, and return the first or NULL. */
const Rename *edits_find_rename(const Edits *edits, Guid function);
const Match *edits_find_match(const Edits *edits, Guid function);

/* The module's GUID for one of the profile's. */
Guid edits_new_guid(const Edits *edits, Guid old);

/* Gives clones their origins' names, renames functions, and moves the samples and the callees of
 * each matched version to its new probes. A callee whose call is gone is folded into its base
 * profile. If anything changes, pointers into the tree die. */
void edits_apply(const Edits *edits, const Selection *selection, Profile *profile);

#endif
