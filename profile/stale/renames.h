/* Finds the profiles of new functions under other names: they were renamed, moved to another file,
 * or given another signature.
 *
 * A new function is one that the profile neither mentions nor lists. That is also true of every
 * function of a library that did not run, so being new and alike is not enough: something must show
 * that the old function is gone, and something else that this is its code. Each round proposes
 * candidates, and judges them once they are loaded. What one round finds is evidence for the next.
 */
#ifndef AFDO_PROFILE_STALE_RENAMES_H
#define AFDO_PROFILE_STALE_RENAMES_H

#include "profile/stale/checksum.h"
#include "profile/stale/edits.h"
#include "profile/stale/provenance.h"

typedef struct Candidate {
  const Body *body;
  Symbol old;
  uint64_t calls; /* that the profile has of the old where the module calls the new, plus 1 each */
  uint64_t score;
} Candidate;

typedef struct RenameSearch {
  Arena arena;
  const Bodies *bodies;
  Selection *selection;
  Edits *edits;
  Source source;
  bool is_member; /* the module was part of the profiled program; the caller sets this */
  Str suffix;     /* of its static functions; may be empty */
  Map own;        /* a set of GUIDs: all that the module defines or declares */
  Map body_by_guid, new_by_stem, candidate_by_pair, candidate_counts;
  VEC(Candidate *) candidates;
  bool needs_reading; /* the selection has grown */
} RenameSearch;

/* Call it before the first reading, which then looks up checksums. Free the arena in the end. */
RenameSearch renames_start(const Bodies *bodies, Selection *selection, Edits *edits, Source source);

/* Returns whether it is worth hearing all the file's names, with renames_hear() as the listener. */
bool renames_want_names(RenameSearch *search, const Profile *profile);
void renames_hear(void *self, Guid md5, Str name);

/* A callee that is only declared here is renamed at once, as its place is all there is to go by. */
void renames_propose(RenameSearch *search, const Profile *profile, const Outlines *outlines);
void renames_judge(RenameSearch *search, const Outlines *outlines);

#endif
