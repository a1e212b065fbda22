/* Maps the probes of an old version of a function onto its new code.
 *
 * An edit shifts the ids behind it, so the map is a few runs of ids, each with one offset. The
 * calls that ran fix the offset where they are (anchors.c). Between two of them, the place where it
 * changes is the one at which the old counts best obey the new CFG (gaps.c). What remains in doubt
 * is left unmapped, for flow inference. Time and memory are linear in the probes, but for searches.
 */
#ifndef AFDO_PROFILE_STALE_MATCH_H
#define AFDO_PROFILE_STALE_MATCH_H

#include "profile/stale/body.h"
#include "profile/stale/outline.h"

typedef struct Run {
  uint32_t old_id, new_id, length;
} Run;

typedef struct Match {
  Guid function;
  uint64_t old_checksum, new_checksum;
  VEC(Run) runs; /* by old id */
  bool leads;    /* this old version has the most samples */
  uint64_t samples, placed_samples;
  const struct Match *next; /* the function's next version, once they are edits */
  /* Old calls that ran; those that still have their callee; those that meet any call. */
  uint32_t call_count, same_call_count, placed_call_count;
  uint32_t other_call_count; /* those that meet a call of another function that the profile knows */
} Match;

/* The selection tells which callees the profile does not know, and so may have had another name. */
Match match_probes(Arena *arena, const Body *body, const Outline *old, const Selection *selection);

/* Of the old samples, which have a place. */
uint32_t match_percent(const Match *match);

/* Whether a small function has kept at least half its size and its calls. It has so few probes that
 * doubt about one of them can still cost most of its samples. */
bool match_is_small_edit(const Match *match);

/* 0 if the old probe has no place. */
uint32_t match_new_id(const Match *match, uint32_t old_id);

#endif
