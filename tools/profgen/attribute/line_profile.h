/* The classic AutoFDO profile, for a binary without probes: counts by source line, nested by the
 * binary's inlining. */
#ifndef AFDO_TOOLS_PROFGEN_ATTRIBUTE_LINE_PROFILE_H
#define AFDO_TOOLS_PROFGEN_ATTRIBUTE_LINE_PROFILE_H

#include "profile/formats/gcov/gcov.h"
#include "tools/profgen/attribute/steps.h"

typedef struct LineAttribution {
  Profile profile;
  uint64_t located, unlocated; /* the counts of functions with and without source lines */
  /* Of the binary with the most counts without lines, and what its user can do about those: */
  const char *path, *advice;
  uint64_t most_unlocated;
  /* By the version of GCC's format that their compiler reads; 0 is for other compilers. */
  uint64_t counts_by_gcov_version[GCOV_LATEST_VERSION + 1];
} LineAttribution;

/* Adds the steps of one binary: either the timer's points or all others. */
bool line_profile_attribute(LineAttribution *attribution, const Binaries *binaries, uint32_t number,
                            const Steps *steps, bool points, Error *error);

#endif
