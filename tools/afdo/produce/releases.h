/* One profile from the raw samples of several binaries, which may be releases of one program.
 *
 * They are taken in order: those that the user named, then the newest. The first that has samples
 * of a function decides its version, and the others add theirs only where the checksum is the same.
 * A line-based profile has no checksums, so there each function comes from one binary alone. */
#ifndef AFDO_TOOLS_AFDO_PRODUCE_RELEASES_H
#define AFDO_TOOLS_AFDO_PRODUCE_RELEASES_H

#include "tools/profgen/profgen.h"

typedef struct Release {
  const RawFile *file; /* among those of the samples, and weighed */
  BinaryPath paths;
  bool is_named, has_probes;
} Release;

typedef VEC(Release) Releases;

/* Fills an empty profile, for the caller to free, and prints what became of each binary. Only one
 * is loaded at a time. Fails if none gives any samples. */
bool releases_attribute(Releases *releases, const RawSamples *raw, bool for_gcc, Profile *profile,
                        Error *error);

#endif
