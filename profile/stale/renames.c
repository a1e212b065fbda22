#include "profile/stale/renames.h"

#include "support/count.h"

#include <limits.h>

/* For one new function; and the callers beyond which a callee says nothing of who is calling. */
enum { MOST_CANDIDATES = 16, MOST_CALLERS = 4 };

enum { FEW_CALLS = 2 };

/* Points for a sign that two functions are the same code. */
enum { WEAK = 1, STRONG = 2, VERY_STRONG = 3 };

static bool is_new(const RenameSearch *search, Guid function) {
  return selection_is_new(search->selection, function);
}

static bool is_vacant(const RenameSearch *search, Guid old) {
  return !map_find(&search->own, old) && !map_find(&search->edits->rename_by_old, old);
}

static bool has_provenance(const RenameSearch *search) {
  return provenance_is_found(search->selection, str_from(PROVENANCE_IS_LISTED));
}

RenameSearch renames_start(const Bodies *bodies, Selection *selection, Edits *edits,
                           Source source) {
  RenameSearch search = {
      .bodies = bodies, .selection = selection, .edits = edits, .source = source};
  for (uint32_t i = 0; i < selection->functions.count; i++)
    map_slot(&search.arena, &search.own, selection->functions.items[i]->guid);
  for (const Body *body = bodies->items; body < bodies->items + bodies->count; body++) {
    map_slot(&search.arena, &search.body_by_guid, body->function.guid)->pointer = (void *)body;
    name_split_unique(name_without_body(body->function.name), &(Str){0}, &search.suffix);
    if (checksum_is_telling(body->checksum))
      selection_ask(selection, body->checksum);
  }
  return search;
}

/* Returns NULL if the old name is spoken for, or the function has too many candidates. */
static Candidate *propose(RenameSearch *search, const Body *body, Symbol old) {
  Arena *arena = &search->arena;
  uint64_t key = key_extend(body->function.guid, old.guid);
  Candidate *candidate = map_pointer(&search->candidate_by_pair, key);
  if (candidate || !is_vacant(search, old.guid) ||
      map_slot(arena, &search->candidate_counts, body->function.guid)->number++ >= MOST_CANDIDATES)
    return candidate;
  map_slot(arena, &search->candidate_by_pair, key)->pointer = candidate = NEW(arena, Candidate);
  *candidate = (Candidate){body, {old.guid, str_copy(arena, old.name), 0}, .score = 0};
  vec_push(arena, &search->candidates, candidate);
  const Selected *selected = selection_find(search->selection, old.guid);
  search->needs_reading |= !selected || !selected->loads;
  selection_add(search->selection, old.guid, old.name, true);
  search->needs_reading |=
      has_provenance(search) && provenance_ask_source(search->selection, old.guid, search->source);
  return candidate;
}

bool renames_want_names(RenameSearch *search, const Profile *profile) {
  for (uint32_t i = 0; profile->kind.lists_symbols && i < search->bodies->count; i++) {
    const Body *body = &search->bodies->items[i];
    uint64_t stem = name_stem_hash(body->function.name);
    if (stem && !body->is_shared && is_new(search, body->function.guid))
      map_slot(&search->arena, &search->new_by_stem, stem)->pointer = (void *)body;
  }
  return search->new_by_stem.count;
}

void renames_hear(void *self, Guid md5, Str name) {
  (void)md5;
  RenameSearch *search = self;
  name = name_canonical(name);
  const Body *body = name.length ? map_pointer(&search->new_by_stem, name_stem_hash(name)) : NULL;
  if (body)
    propose(search, body, (Symbol){name_guid(name), name, 0});
}

static bool calls_new_function(const RenameSearch *search, const Body *body) {
  for (uint32_t id = 1; id < body->probes.count; id++)
    if (body->probes.items[id].kind == IS_CALL &&
        is_new(search, body->probes.items[id].callee.guid))
      return true;
  return false;
}

/* A new function is called where the profile has a call of one that the module does not know. */
static void propose_callees(RenameSearch *search, const Body *caller, const Outline *old) {
  Arena scratch = {0};
  Match match = match_probes(&scratch, caller, old, search->selection);
  for (uint32_t i = 0; i < old->sum.body.count; i++) {
    const Record *record = &old->sum.body.items[i];
    uint32_t id = record->targets.count == 1 ? match_new_id(&match, record->at.id) : 0;
    const BodyProbe *call = id && id < caller->probes.count ? &caller->probes.items[id] : NULL;
    if (!call || call->kind != IS_CALL || !is_new(search, call->callee.guid))
      continue;
    const Symbol *callee = record->targets.items[0].callee;
    const Body *body = map_pointer(&search->body_by_guid, call->callee.guid);
    Candidate *candidate = body ? propose(search, body, *callee) : NULL;
    if (candidate)
      candidate->calls = count_add(candidate->calls, count_add(record->targets.items[0].count, 1));
    else if (!body && is_vacant(search, callee->guid) &&
             !selection_loads(search->selection, callee->guid))
      edits_add_rename(search->edits, search->selection, (Rename){*callee, call->callee});
  }
  arena_free(&scratch);
}

typedef struct Callers {
  RenameSearch *search;
  Arena arena;
  Map by_callee; /* Symbols: the callers that the module does not know */
} Callers;

static bool note_caller(void *self, const Node *node) {
  Callers *callers = self;
  if (!node->parent || !map_find(&callers->search->body_by_guid, node->function->guid) ||
      !is_vacant(callers->search, node->parent->function->guid))
    return true;
  MapValue *slot = map_slot(&callers->arena, &callers->by_callee, node->function->guid);
  if (!slot->pointer)
    slot->pointer = NEW(&callers->arena, Symbols);
  Symbols *known = slot->pointer;
  for (uint32_t i = 0; i < known->count; i++)
    if (known->items[i] == node->parent->function)
      return true;
  if (known->count <= MOST_CALLERS)
    vec_push(&callers->arena, known, node->parent->function);
  return true;
}

/* A new function calls what the profile saw called from one that the module does not know. */
static void propose_callers(RenameSearch *search, const Body *body, const Callers *callers) {
  for (uint32_t id = 1; id < body->probes.count; id++) {
    const BodyProbe *call = &body->probes.items[id];
    const Symbols *known =
        call->kind == IS_CALL ? map_pointer(&callers->by_callee, call->callee.guid) : NULL;
    for (uint32_t i = 0; known && known->count <= MOST_CALLERS && i < known->count; i++)
      propose(search, body, *known->items[i]);
  }
}

static void propose_lookalikes(RenameSearch *search, const Body *body) {
  const Lookalikes *alike = map_pointer(&search->selection->by_checksum, body->checksum);
  if (!alike || alike->count > MAX_LOOKALIKES)
    return;
  for (uint32_t i = 0; i < alike->count; i++)
    propose(search, body, alike->functions[i]);
}

void renames_propose(RenameSearch *search, const Profile *profile, const Outlines *outlines) {
  const Body *bodies = search->bodies->items, *end = bodies + search->bodies->count;
  bool has_new = false;
  for (uint32_t i = 0; i < search->candidates.count; i++)
    search->candidates.items[i]->calls = 0;
  for (const Body *body = bodies; body < end; body++) {
    OutlineList versions = outlines_of(outlines, body->function.guid);
    if (versions.count && calls_new_function(search, body))
      propose_callees(search, body, versions.items[0]);
    has_new |= !body->is_shared && is_new(search, body->function.guid);
  }
  Callers callers = {.search = search};
  if (has_new && profile->kind.lists_symbols)
    profile_visit(profile, note_caller, &callers);
  for (const Body *body = bodies; has_new && body < end; body++) {
    if (body->is_shared || !is_new(search, body->function.guid))
      continue;
    propose_lookalikes(search, body);
    propose_callers(search, body, &callers);
  }
  arena_free(&callers.arena);
}

/* The last probes may have had no records, so the old size can only be too small. */
static bool has_like_size(const Body *body, const Outline *old) {
  uint32_t last = old->sum.body.count ? old->sum.body.items[old->sum.body.count - 1].at.id : 0;
  uint32_t edges = checksum_edges(body->checksum), old_edges = checksum_edges(old->checksum);
  return last / 2 <= body->probes.count + TELLING_EDGES &&
         edges <= 2 * old_edges + TELLING_EDGES * 2 && old_edges <= 2 * edges + TELLING_EDGES * 2;
}

static bool has_same_stem(const Candidate *candidate) {
  uint64_t stem = name_stem_hash(candidate->body->function.name);
  return stem && stem == name_stem_hash(candidate->old.name);
}

/* A file of this name in another folder may be this one before a move, if more is in common. */
static bool was_in_this_file(const RenameSearch *search, const Candidate *candidate) {
  Str suffix;
  if (name_split_unique(candidate->old.name, &(Str){0}, &suffix) &&
      str_equal(suffix, search->suffix))
    return true;
  Whereabouts was = provenance_whereabouts(search->selection, candidate->old.guid, search->source);
  return was == WAS_IN_THIS_FILE || (was == WAS_IN_NAMESAKE_FILE &&
                                     (search->is_member || (!name_is_uniqued(candidate->old.name) &&
                                                            has_same_stem(candidate))));
}

/* It is gone if it was in this file, or if a caller in this file now calls the new one instead. In
 * the second case alone, it may live on in its own file. */
static int points_needed(const RenameSearch *search, const Candidate *candidate) {
  if (was_in_this_file(search, candidate))
    return candidate->calls ? WEAK : STRONG;
  if (!candidate->calls)
    return INT_MAX;
  return has_provenance(search) && !candidate->body->is_shared ? STRONG : WEAK;
}

static int score(const RenameSearch *search, const Candidate *candidate, const Outline *old) {
  const Body *body = candidate->body;
  Arena scratch = {0};
  Match match = match_probes(&scratch, body, old, search->selection);
  arena_free(&scratch);
  bool is_same = old->checksum == body->checksum;
  /* A small function can lose all its calls in one edit. */
  bool has_other_calls =
      (match.call_count > FEW_CALLS && match.placed_call_count * 2 < match.call_count) ||
      (is_same && match.other_call_count * 2 > match.call_count);
  if (!has_like_size(body, old) || has_other_calls)
    return 0;
  uint32_t edges = checksum_edges(body->checksum), same_calls = match.same_call_count;
  int points = has_same_stem(candidate) ? STRONG : 0;
  if (is_same)
    points += edges >= RARE_EDGES ? VERY_STRONG : edges >= TELLING_EDGES ? STRONG : WEAK;
  if (same_calls && same_calls * 2 >= match.call_count)
    points += same_calls >= 3 && same_calls * 4 >= match.call_count * 3 ? STRONG : WEAK;
  return points;
}

/* The best score under a key, doubled, plus 1 if only one candidate has it. */
static void note_score(Arena *arena, Map *best, uint64_t key, uint64_t points) {
  MapValue *slot = map_slot(arena, best, key);
  if (points >= slot->number / 2)
    slot->number = 2 * points + (points > slot->number / 2);
}

void renames_judge(RenameSearch *search, const Outlines *outlines) {
  Arena scratch = {0};
  Map best = {0}; /* by the GUID of either side */
  for (uint32_t i = 0; i < search->candidates.count; i++) {
    Candidate *candidate = search->candidates.items[i];
    OutlineList versions = outlines_of(outlines, candidate->old.guid);
    bool is_open = versions.count && is_new(search, candidate->body->function.guid) &&
                   is_vacant(search, candidate->old.guid);
    int needed = is_open ? points_needed(search, candidate) : INT_MAX;
    int points = needed < INT_MAX ? score(search, candidate, versions.items[0]) : 0;
    /* Of those with enough points, the one that most calls speak for wins. */
    candidate->score = points < needed
                           ? 0
                           : count_min(candidate->calls, (uint64_t)1 << 56) << 4 | (unsigned)points;
    note_score(&scratch, &best, candidate->body->function.guid, candidate->score);
    note_score(&scratch, &best, candidate->old.guid, candidate->score);
  }
  for (uint32_t i = 0; i < search->candidates.count; i++) {
    const Candidate *candidate = search->candidates.items[i];
    uint64_t alone = 2 * candidate->score + 1;
    if (candidate->score && map_number(&best, candidate->old.guid) == alone &&
        map_number(&best, candidate->body->function.guid) == alone)
      edits_add_rename(search->edits, search->selection,
                       (Rename){candidate->old, candidate->body->function});
  }
  arena_free(&scratch);
}
