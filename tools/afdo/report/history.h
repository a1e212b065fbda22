/* Which of a folder's records describe the latest build.
 *
 * A rebuild replaces only the records that it writes again, so a folder also holds what earlier
 * builds left: those of another profile, of another kind of LTO, or of an earlier link. */
#ifndef AFDO_TOOLS_AFDO_REPORT_HISTORY_H
#define AFDO_TOOLS_AFDO_REPORT_HISTORY_H

#include "tools/afdo/report/records.h"

typedef struct ProfileUse {
  const Module *newest;
  uint32_t records;
} ProfileUse;

typedef struct History {
  VEC(ProfileUse) profiles; /* the first is the one reported on */
  Modules current;          /* its records, without those left over; by file name */
  uint32_t by_stage[STAGE_COUNT];
  uint32_t left_over;     /* records of that profile that a later compile has made void */
  uint32_t earlier_links; /* link records that are older than a compile of their input */
  Modules unlinked;       /* pre-link records that no link record has followed */
} History;

/* Reports on the profile with this digest if a record has it, and else on the one last used. */
History history_of(Arena *arena, const Records *records, Str digest_or_empty);

/* The record that speaks for the reported profile. */
static inline const Module *history_profile(const History *history) {
  return history->profiles.items[0].newest;
}

/* A profile's digest, as records spell it. */
Str history_digest(Arena *arena, Str profile_bytes);

/* The last part of a path. */
Str history_base_name(Str path);

#endif
