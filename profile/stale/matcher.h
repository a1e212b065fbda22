/* What the steps of match.h share. An offset is an old id less the new one. */
#ifndef AFDO_PROFILE_STALE_MATCHER_H
#define AFDO_PROFILE_STALE_MATCHER_H

#include "profile/stale/match.h"

typedef struct Matcher {
  Arena arena;
  const Body *body;
  const Selection *selection;
  const Record **old; /* by id; NULL where the profile has none */
  int32_t old_count, new_count;
  int32_t *old_id; /* by new id: the result, 0 so far */
} Matcher;

static inline const Record *matcher_old(const Matcher *matcher, int32_t id) {
  return id > 0 && id < matcher->old_count ? matcher->old[id] : NULL;
}

/* A call that could be any old one: it is indirect, or its callee is new. */
static inline bool matcher_is_wild(const Matcher *matcher, const BodyProbe *probe) {
  return probe->kind == IS_INDIRECT_CALL ||
         (probe->kind == IS_CALL && selection_is_new(matcher->selection, probe->callee.guid));
}

/* Places the entry, and the calls that ran. */
void match_anchors(Matcher *matcher);

/* Places what lies between them. */
void match_gaps(Matcher *matcher);

#endif
