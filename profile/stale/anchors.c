/* A profile names only the calls that ran, and a function may call one callee from hundreds of
 * places. So a longest common subsequence has little to choose by. This looks instead for the
 * pairing that changes its offset least: a beam search through the old calls, whose states are
 * offsets. It may also step back, which follows code that has moved. */
#include "profile/stale/matcher.h"

#include <stdlib.h>

enum { BEAM = 12, MOST_TARGETS = 4, NEIGHBOURS = 2 };

/* In tenths. One sure call outweighs a small shift, but not a trip far away and back. */
enum { SOLE_CALLEE = 50, SAME_CALLEE = 30, WILD_CALLEE = 20, SHIFT = 10, SHIFT_BIT = 3, BACK = 20 };

typedef struct Step {
  int32_t offset, last_id; /* the new id that was placed last */
  int64_t score;
  uint32_t before; /* its index in Search.steps */
  int32_t old_id;  /* 0 if this step has left its call out */
} Step;

typedef struct Search {
  Matcher *matcher;
  Map calls;    /* by callee: Indexes, the new ids in order */
  Indexes wild; /* likewise */
  VEC(Step) steps;
  Step next[BEAM]; /* the best for each offset so far */
  uint32_t next_count;
} Search;

static void list_calls(Search *search) {
  Matcher *matcher = search->matcher;
  for (uint32_t id = 1; id < matcher->body->probes.count; id++) {
    const BodyProbe *probe = &matcher->body->probes.items[id];
    if (matcher_is_wild(matcher, probe))
      vec_push(&matcher->arena, &search->wild, id);
    if (probe->kind != IS_CALL)
      continue;
    MapValue *slot = map_slot(&matcher->arena, &search->calls, probe->callee.guid);
    if (!slot->pointer)
      slot->pointer = NEW(&matcher->arena, Indexes);
    vec_push(&matcher->arena, (Indexes *)slot->pointer, id);
  }
}

static int shift_cost(int32_t from, int32_t to) {
  return from == to ? 0 : SHIFT + SHIFT_BIT * (32 - __builtin_clz((unsigned)abs(from - to)));
}

static void offer(Search *search, Step step) {
  Step *rival = NULL;
  for (Step *other = search->next; other < search->next + search->next_count; other++) {
    if (other->offset == step.offset) {
      *other = step.score > other->score ? step : *other;
      return;
    }
    rival = !rival || other->score <= rival->score ? other : rival;
  }
  if (search->next_count < BEAM)
    search->next[search->next_count++] = step;
  else if (rival && step.score > rival->score)
    *rival = step;
}

/* Offers those of the calls that lie nearest to where the step's offset would put the old one. */
static void offer_nearest(Search *search, uint32_t before, int32_t old_id, const Indexes *ids,
                          int reward) {
  Step from = search->steps.items[before];
  uint32_t low = 0;
  for (uint32_t high = ids->count; low < high;) {
    uint32_t middle = low + (high - low) / 2;
    if ((int32_t)ids->items[middle] < old_id - from.offset)
      low = middle + 1;
    else
      high = middle;
  }
  for (uint32_t i = low > NEIGHBOURS ? low - NEIGHBOURS : 0; i < ids->count && i < low + NEIGHBOURS;
       i++) {
    int32_t id = (int32_t)ids->items[i], offset = old_id - id;
    int cost = shift_cost(from.offset, offset) + (id < from.last_id ? BACK : 0);
    if (id != from.last_id)
      offer(search, (Step){offset, id, from.score + reward - cost, before, old_id});
  }
}

static void extend(Search *search, uint32_t before, int32_t old_id, const CallTargets *targets) {
  Step from = search->steps.items[before];
  offer(search, (Step){from.offset, from.last_id, from.score, before, 0});
  const Indexes *ids = NULL;
  for (uint32_t i = 0; i < targets->count && i < MOST_TARGETS; i++) {
    ids = map_pointer(&search->calls, targets->items[i].callee->guid);
    if (ids)
      offer_nearest(search, before, old_id, ids,
                    targets->count > 1 ? WILD_CALLEE
                    : ids->count > 1   ? SAME_CALLEE
                                       : SOLE_CALLEE);
  }
  offer_nearest(search, before, old_id, &search->wild,
                targets->count > 1 ? SAME_CALLEE
                : ids              ? WILD_CALLEE / 2
                                   : WILD_CALLEE);
}

/* The ends of the two versions are a weak anchor: the last blocks may have had no probes. */
static uint32_t best_end(const Search *search, uint32_t first) {
  const Matcher *matcher = search->matcher;
  uint32_t best = first;
  int64_t best_score = INT64_MIN;
  for (uint32_t i = first; i < search->steps.count; i++) {
    Step step = search->steps.items[i];
    int64_t score =
        step.score - shift_cost(step.offset, matcher->old_count - matcher->new_count) / 2;
    best = score > best_score ? i : best;
    best_score = score > best_score ? score : best_score;
  }
  return best;
}

void match_anchors(Matcher *matcher) {
  Search search = {.matcher = matcher};
  list_calls(&search);
  vec_push(&matcher->arena, &search.steps, (Step){.last_id = 1});
  uint32_t first = 0; /* of the beam, which is the end of the steps */
  for (int32_t old_id = 2; old_id < matcher->old_count; old_id++) {
    const Record *record = matcher->old[old_id];
    if (!record || !record->targets.count)
      continue;
    search.next_count = 0;
    for (; first < search.steps.count; first++)
      extend(&search, first, old_id, &record->targets);
    for (uint32_t i = 0; i < search.next_count; i++)
      vec_push(&matcher->arena, &search.steps, search.next[i]);
  }
  for (uint32_t i = best_end(&search, first); i; i = search.steps.items[i].before)
    if (search.steps.items[i].old_id)
      matcher->old_id[search.steps.items[i].last_id] = search.steps.items[i].old_id;
  matcher->old_id[1] = 1;
}
