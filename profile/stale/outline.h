/* What a profile says of each version of a function, over all its contexts. It is all that is left
 * of the old code: counts by probe, and the callees of the calls that ran.
 *
 * A module loads every context of its functions, so all modules see the same outline. */
#ifndef AFDO_PROFILE_STALE_OUTLINE_H
#define AFDO_PROFILE_STALE_OUTLINE_H

#include "profile/formats/selection.h"

typedef struct Outline {
  uint64_t checksum, samples;
  Node sum; /* an inlinee is a call target here */
} Outline;

typedef VEC(Outline *) OutlineList;

/* They point into the profile, and die with it. Free the arena in the end. */
typedef struct Outlines {
  Arena arena;
  Map lists; /* by GUID */
  Map versions;
} Outlines;

/* For the functions that the selection loads. */
Outlines outlines_make(const Profile *profile, const Selection *selection);

/* A function's versions, that with the most samples first. The list may be empty. */
OutlineList outlines_of(const Outlines *outlines, Guid function);

#endif
