/* Why a process cannot be followed by our own sampler, or a recording has no samples, in words that
 * give the true cause and what to do. */
#ifndef AFDO_TOOLS_RECORD_OBSTACLES_H
#define AFDO_TOOLS_RECORD_OBSTACLES_H

#include "tools/record/family.h"
#include "tools/record/record.h"

/* Fails if the process has no sampler that we could wake. The message does not name the process. */
bool obstacles_check(const Member *member, Error *error);

/* What became of a window. */
typedef struct Outcome {
  const Recording *recording;
  const Family *family;
  uint64_t bursts, gaps;
  uint32_t problem; /* a sampler's, and not checked */
  bool has_invited, has_woken, has_other_version;
} Outcome;

/* Fails if there are no samples, and otherwise warns of what is missing from them. */
bool obstacles_judge(const Outcome *outcome, Profgen *profgen, Error *error);

#endif
