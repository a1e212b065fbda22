/* Reads a module's part of the profile, brings it up to date with the code, and tells what was
 * lost. */
#ifndef AFDO_PASS_MATCH_STALENESS_H
#define AFDO_PASS_MATCH_STALENESS_H

#include "pass/match/module_index.h"
#include "pass/session/session.h"
#include "profile/stale/provenance.h"

typedef struct SampleFates {
  uint64_t applied, recovered, lost;
} SampleFates;

typedef struct Staleness {
  const Rename *rename; /* either may be NULL */
  const Match *match;
  bool has_misfit;        /* samples that fit no code, */
  uint64_t lost_checksum; /* and their checksum */
  SampleFates samples;    /* over all its contexts */
} Staleness;

/* Fills the index's profile, and adds to its edits. */
bool staleness_read_profile(ModuleIndex *index, const Session *session, Source source,
                            Error *error);

/* Call these once the contexts are prepared. The second gives at most one warning, and only if the
 * user can do something: the profile has samples for this module, and it cannot use them. */
Staleness staleness_of(ModuleIndex *index, LLVMValueRef function);
void staleness_warn(ModuleIndex *index, const Session *session);

#endif
