#include "profile/stale/matcher.h"

#include "profile/stale/checksum.h"
#include "support/count.h"

#include <stdlib.h>

/* Ids beyond this, in a profile or in code, have no place. */
enum { MOST_IDS = 1 << 20 };

static void list_old_records(Matcher *matcher, const Node *old) {
  /* A function does not shrink a thousandfold, and a wrong id must not cost memory. */
  uint64_t limit = count_min((uint64_t)matcher->new_count * 1000, MOST_IDS);
  matcher->old_count = 2;
  for (uint32_t i = 0; i < old->body.count && old->body.items[i].at.id < limit; i++)
    matcher->old_count = (int32_t)count_max(old->body.items[i].at.id + 1, 2);
  matcher->old = NEW_ARRAY(&matcher->arena, const Record *, (size_t)matcher->old_count);
  for (uint32_t i = 0; i < old->body.count; i++) {
    const Record *record = &old->body.items[i];
    if (record->at.id < (uint32_t)matcher->old_count && !record->at.discriminator)
      matcher->old[record->at.id] = record;
  }
}

/* Where moved code has made two probes claim one, a call of its callee comes first. */
static uint32_t *invert(Matcher *matcher) {
  uint32_t *new_id = NEW_ARRAY(&matcher->arena, uint32_t, (size_t)matcher->old_count);
  for (int32_t id = 1; id < matcher->new_count; id++) {
    int32_t old_id = matcher->old_id[id];
    const Record *record = matcher_old(matcher, old_id);
    const BodyProbe *probe = &matcher->body->probes.items[id];
    if (old_id && (!new_id[old_id] || (record && probe->kind == IS_CALL &&
                                       record_find_target(record, probe->callee.guid))))
      new_id[old_id] = (uint32_t)id;
  }
  return new_id;
}

static void add_pair(Arena *arena, Match *match, uint32_t old_id, uint32_t new_id) {
  Run *last = match->runs.count ? &match->runs.items[match->runs.count - 1] : NULL;
  if (last && last->old_id + last->length == old_id && last->new_id + last->length == new_id)
    last->length++;
  else
    vec_push(arena, &match->runs, (Run){old_id, new_id, 1});
}

static void take_stock(Match *match, const Body *body, const Outline *old,
                       const Selection *selection) {
  for (uint32_t i = 0; i < old->sum.body.count; i++) {
    const Record *record = &old->sum.body.items[i];
    uint32_t id = match_new_id(match, record->at.id);
    const BodyProbe *probe = id && id < body->probes.count ? &body->probes.items[id] : NULL;
    match->samples = count_add(match->samples, record->count);
    match->placed_samples = count_add(match->placed_samples, id ? record->count : 0);
    match->call_count += record->targets.count != 0;
    match->placed_call_count += record->targets.count && probe && probe->kind >= IS_CALL;
    if (!record->targets.count || !probe || probe->kind != IS_CALL)
      continue;
    if (record_find_target(record, probe->callee.guid))
      match->same_call_count++;
    else
      match->other_call_count += !selection_is_new(selection, probe->callee.guid);
  }
}

static void find_runs(Arena *arena, Match *match, Matcher *matcher, const Outline *old) {
  matcher->new_count = (int32_t)count_min(matcher->body->probes.count, MOST_IDS);
  matcher->old_id = NEW_ARRAY(&matcher->arena, int32_t, matcher->body->probes.count);
  list_old_records(matcher, &old->sum);
  match_anchors(matcher);
  match_gaps(matcher);
  const uint32_t *new_id = invert(matcher);
  for (uint32_t old_id = 1; old_id < (uint32_t)matcher->old_count; old_id++)
    if (new_id[old_id])
      add_pair(arena, match, old_id, new_id[old_id]);
}

Match match_probes(Arena *arena, const Body *body, const Outline *old, const Selection *selection) {
  Match match = {body->function.guid, old->checksum, body->checksum, .leads = false};
  Matcher matcher = {.body = body, .selection = selection};
  if (old->checksum == body->checksum)
    vec_push(arena, &match.runs, (Run){1, 1, UINT32_MAX - 1});
  else if (body->probes.count > 1)
    find_runs(arena, &match, &matcher, old);
  arena_free(&matcher.arena);
  take_stock(&match, body, old, selection);
  /* An outline also counts the entries of inlinees, which are no samples of this function. */
  match.placed_samples =
      match.samples ? count_scale(old->samples, match.placed_samples, match.samples) : 0;
  match.samples = old->samples;
  return match;
}

uint32_t match_percent(const Match *match) {
  return match->samples ? (uint32_t)count_scale(100, match->placed_samples, match->samples) : 100;
}

bool match_is_small_edit(const Match *match) {
  enum { SMALL = 48 }; /* edges and calls: a few nested loops */
  uint32_t was = checksum_edges(match->old_checksum) + checksum_calls(match->old_checksum);
  uint32_t is = checksum_edges(match->new_checksum) + checksum_calls(match->new_checksum);
  return was <= SMALL && is <= 2 * SMALL && is * 2 >= was &&
         match->placed_call_count * 2 >= match->call_count;
}

static int compare_with_run(const void *key, const void *item) {
  uint32_t id = *(const uint32_t *)key;
  const Run *run = item;
  return id < run->old_id ? -1 : id - run->old_id >= run->length;
}

uint32_t match_new_id(const Match *match, uint32_t old_id) {
  const Run *run = match->runs.count ? bsearch(&old_id, match->runs.items, match->runs.count,
                                               sizeof *run, compare_with_run)
                                     : NULL;
  return run ? run->new_id + (old_id - run->old_id) : 0;
}
