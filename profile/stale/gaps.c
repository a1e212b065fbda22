/* A gap is the new ids between two anchors. Each way through it is a series of offsets, changed by
 * insertions and deletions, and costs those edits plus how ill the old counts suit the new probes.
 * The cheapest way is found twice, with edits as early and as late as they can be. Only what both
 * ways agree on is kept. */
#include "profile/stale/matcher.h"

#include "support/count.h"

#include <math.h>

/* Offsets are tried up to SLACK beyond those of the two anchors. */
enum { SLACK = 6, MOST_OFFSETS = 4 * SLACK + 2, NEAR_IDS = 16, MOST_EDGES = 8 };

/* The unit is one count that is plainly wrong. */
static const double EDIT = 1.5, EDITED_PROBE = 0.1, NO_RECORD = 0.1, WRONG_KIND = 3,
                    WRONG_CALLEE = 1.5, RIGHT_CALLEE = -0.5, UNNAMED_CALLEE = 0.4, LEAN = 0.02;

typedef struct Gap {
  Matcher *matcher;
  int32_t first, end;            /* new ids */
  int32_t entering, leaving;     /* the offsets of the anchors */
  int32_t offsets[MOST_OFFSETS]; /* ascending */
  int32_t offset_count;
  float *misfits; /* by id from `first`, then by offset */
} Gap;

/* The count that a new probe has if `id` has this offset. Only near probes share that. */
static bool count_at(const Gap *gap, int32_t other, int32_t id, int32_t offset, double *count) {
  bool is_inside = other >= gap->first && other < gap->end;
  if (!other || (is_inside && (other > id + NEAR_IDS || other < id - NEAR_IDS)))
    return false;
  const Record *record =
      matcher_old(gap->matcher, is_inside ? other + offset : gap->matcher->old_id[other]);
  *count = record ? (double)record->count : 0;
  return record;
}

/* From 0 to 1. Small counts are mostly noise. */
static double excess(double count, double limit) {
  double part = 3 * (count - limit) / (count + limit + 10);
  return part < 0 ? 0 : part > 1 ? 1 : part;
}

/* A block runs no more often than its neighbours on one side together, and just as often if they
 * have no other way. */
static double imbalance(const Gap *gap, const Graph *toward, const Graph *back, int32_t id,
                        int32_t offset, double count) {
  const Body *body = gap->matcher->body;
  uint32_t block = body->probes.items[id].block, degree = graph_degree(toward, block);
  if (!degree || degree > MOST_EDGES)
    return 0;
  double all = 0, bound = 0;
  bool knows_all = true;
  for (uint32_t e = toward->first[block]; e < toward->first[block + 1]; e++) {
    uint32_t neighbour = toward->edges[e].to;
    double theirs = 0;
    knows_all &= count_at(gap, (int32_t)body->first_probe[neighbour], id, offset, &theirs);
    all += theirs;
    bound += graph_degree(back, neighbour) == 1 ? theirs : 0;
  }
  return (knows_all ? excess(count, all) : 0) + excess(bound, count);
}

static double kind_misfit(const Matcher *matcher, const BodyProbe *probe, const Record *record) {
  if (!record->targets.count)
    return probe->kind != IS_BLOCK && record->count ? UNNAMED_CALLEE : 0;
  if (probe->kind == IS_BLOCK)
    return WRONG_KIND;
  if (probe->kind == IS_CALL && record_find_target(record, probe->callee.guid))
    return RIGHT_CALLEE;
  return matcher_is_wild(matcher, probe) ? RIGHT_CALLEE / 2 : WRONG_CALLEE;
}

static double misfit(const Gap *gap, int32_t id, int32_t offset) {
  const Body *body = gap->matcher->body;
  const BodyProbe *probe = &body->probes.items[id];
  const Record *record = matcher_old(gap->matcher, id + offset);
  if (id + offset <= 1)
    return WRONG_KIND;
  if (probe->kind == IS_ABSENT)
    return 0;
  if (!record)
    return NO_RECORD;
  double count = (double)record->count, cost = kind_misfit(gap->matcher, probe, record), other;
  int32_t first = (int32_t)body->first_probe[probe->block];
  if (first == id)
    return cost + imbalance(gap, &body->cfg, &body->reversed, id, offset, count) +
           imbalance(gap, &body->reversed, &body->cfg, id, offset, count);
  return count_at(gap, first, id, offset, &other)
             ? cost + excess(count, other) + excess(other, count)
             : cost;
}

/* A place on a way: so many ids are behind, and the next has this offset. */
typedef struct Cell {
  double cost;
  int32_t from; /* a cell's index; -1 at the start */
} Cell;

static void reach(Cell *cells, int32_t to, int32_t from, double cost) {
  if (cells[from].cost + cost < cells[to].cost)
    cells[to] = (Cell){cells[from].cost + cost, from};
}

static void leave_cell(const Gap *gap, Cell *cells, int32_t done, int32_t state, double lean) {
  int32_t width = gap->offset_count, length = gap->end - gap->first, here = done * width + state;
  double edit = EDIT + lean * done / length;
  if (done < length)
    reach(cells, here + width, here, gap->misfits[here]);
  for (int32_t other = 0; other < width; other++) {
    int32_t change = gap->offsets[other] - gap->offsets[state];
    if (change > 0) /* old probes are gone */
      reach(cells, done * width + other, here,
            edit + EDITED_PROBE * (change < SLACK ? change : SLACK));
    else if (change < 0 && done - change <= length)
      reach(cells, (done - change) * width + other, here, edit - EDITED_PROBE * change);
  }
}

/* Returns the old id of each id in the gap, or 0. */
static int32_t *cheapest_way(Arena *arena, const Gap *gap, double lean) {
  int32_t width = gap->offset_count, length = gap->end - gap->first, last = length * width;
  Cell *cells = NEW_ARRAY(arena, Cell, (size_t)(last + width));
  for (int32_t i = 0; i < last + width; i++)
    cells[i] = (Cell){i < width && gap->offsets[i] == gap->entering ? 0 : INFINITY, -1};
  for (int32_t i = 0; i < last + width; i++)
    if (cells[i].cost < INFINITY)
      leave_cell(gap, cells, i / width, i % width, lean);

  /* The next anchor may be code that has moved, or only the function's end. */
  double astray = gap->end == gap->matcher->new_count ? EDIT / 2 : 2 * EDIT, least = INFINITY;
  int32_t cell = -1;
  for (int32_t state = 0; state < width; state++) {
    double cost = cells[last + state].cost + (gap->offsets[state] == gap->leaving ? 0 : astray);
    cell = cost < least ? last + state : cell;
    least = cost < least ? cost : least;
  }
  int32_t *old_ids = NEW_ARRAY(arena, int32_t, (size_t)length);
  for (; cell >= 0; cell = cells[cell].from)
    if (cell >= width && cells[cell].from == cell - width)
      old_ids[cell / width - 1] = gap->first + cell / width - 1 + gap->offsets[cell % width];
  return old_ids;
}

static void choose_offsets(Gap *gap) {
  int32_t low = gap->entering < gap->leaving ? gap->entering : gap->leaving;
  int32_t high = gap->entering + gap->leaving - low;
  for (int32_t offset = low - SLACK; offset <= high + SLACK; offset++) {
    if (offset > low + SLACK && offset < high - SLACK)
      offset = high - SLACK;
    gap->offsets[gap->offset_count++] = offset;
  }
}

static bool are_alike(const Matcher *matcher, int32_t a, int32_t b) {
  const Record *x = matcher_old(matcher, a), *y = matcher_old(matcher, b);
  uint64_t larger = x && y ? count_max(x->count, y->count) : 0;
  return x && y && larger - count_min(x->count, y->count) <= larger / 8;
}

/* Ways may differ over a probe and still agree on its block's count. A call's targets are its own.
 */
static bool is_agreed(const Gap *gap, const int32_t *early, const int32_t *late, int32_t i,
                      const Map *late_by_block) {
  const Matcher *matcher = gap->matcher;
  const Record *record = matcher_old(matcher, early[i]);
  const BodyProbe *probe = &matcher->body->probes.items[gap->first + i];
  if (!record || probe->kind == IS_ABSENT || kind_misfit(matcher, probe, record) >= WRONG_KIND)
    return false;
  int32_t first = (int32_t)matcher->body->first_probe[probe->block];
  int32_t witness = first < gap->first ? matcher->old_id[first] : 0;
  witness = witness ? witness : (int32_t)map_number(late_by_block, probe->block);
  return early[i] == late[i] || (!record->targets.count && are_alike(matcher, early[i], witness));
}

static void fill(Gap *gap) {
  Matcher *matcher = gap->matcher;
  int32_t length = gap->end - gap->first;
  Arena scratch = {0};
  choose_offsets(gap);
  gap->misfits = NEW_ARRAY(&scratch, float, (size_t)length *(size_t)gap->offset_count);
  for (int32_t i = 0; i < length * gap->offset_count; i++)
    gap->misfits[i] =
        (float)misfit(gap, gap->first + i / gap->offset_count, gap->offsets[i % gap->offset_count]);
  const int32_t *early = cheapest_way(&scratch, gap, LEAN),
                *late = cheapest_way(&scratch, gap, -LEAN);
  Map late_by_block = {0};
  for (int32_t i = 0; i < length; i++) {
    const BodyProbe *probe = &matcher->body->probes.items[gap->first + i];
    if (probe->kind != IS_ABSENT && matcher_old(matcher, late[i]))
      map_slot(&scratch, &late_by_block, probe->block)->number = (uint64_t)late[i];
  }
  for (int32_t i = 0; i < length; i++)
    if (is_agreed(gap, early, late, i, &late_by_block))
      matcher->old_id[gap->first + i] = early[i];
  arena_free(&scratch);
}

void match_gaps(Matcher *matcher) {
  for (int32_t anchor = 1, end = 2; end < matcher->new_count; anchor = end++) {
    while (end < matcher->new_count && !matcher->old_id[end])
      end++;
    Gap gap = {.matcher = matcher,
               .first = anchor + 1,
               .end = end,
               .entering = matcher->old_id[anchor] - anchor,
               .leaving =
                   (end < matcher->new_count ? matcher->old_id[end] : matcher->old_count) - end};
    if (gap.first < gap.end)
      fill(&gap);
  }
}
