/* The versions of each function, told apart by their checksums, among some profiles.
 *
 * A zeroed Versions is empty. Free its arena in the end. */
#ifndef AFDO_PROFILE_EDIT_VERSIONS_H
#define AFDO_PROFILE_EDIT_VERSIONS_H

#include "profile/profile.h"

typedef struct Version {
  uint64_t checksum, samples;
  bool preferred;
} Version;

typedef struct Versioned {
  Symbol function;
  VEC(Version) versions;
} Versioned;

typedef struct Versions {
  Arena arena;
  Map by_guid;
  VEC(Versioned *) disputed; /* those with several versions */
} Versions;

/* Counts a profile's samples, times `weight`, toward their versions. */
void versions_add(Versions *versions, const Profile *profile, uint64_t weight, bool preferred);

/* Whether any function has two versions in this profile: quicker than counting. */
bool versions_differ(const Profile *profile);

/* The disputed function with the most samples; NULL if there is none. */
const Versioned *versions_worst(const Versions *versions);

/* A preferred version wins, then the one with the most samples, then the larger checksum. */
const Version *versioned_winner(const Versioned *function);

/* Drops the samples of the versions that lose. What they called is folded, since the call sites of
 * one version mean nothing in another. */
void versions_settle(const Versions *versions, Profile *profile);

#endif
