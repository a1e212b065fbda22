/* Loads a module's part of a profile, and brings it up to date with the module's code. */
#ifndef AFDO_PROFILE_STALE_RECOVERY_H
#define AFDO_PROFILE_STALE_RECOVERY_H

#include "profile/formats/formats.h"
#include "profile/stale/edits.h"
#include "profile/stale/provenance.h"
#include "profile/stale/rust_versions.h"

typedef struct Recovery {
  const char *path;
  const InputFile *file;
  Selection *selection; /* loads what the module defines, and looks up what it declares */
  Bodies bodies;        /* the functions to match; with none, only the known edits are applied */
  RustFunctions rust;   /* what the module defines or declares, if there are bodies */
  Edits *edits;         /* those that are known, and then those that were found too */
  Source source;
  bool is_foreign; /* a result: the module is of another program, so nothing was matched */
} Recovery;

/* Fills an empty profile, which the caller frees. The file is read again only where a function may
 * have been renamed. */
bool recover_profile(Recovery *recovery, Profile *profile, Error *error);

#endif
