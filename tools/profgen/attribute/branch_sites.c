#include "tools/profgen/attribute/branch_sites.h"

#include "profile/values.h"
#include "support/count.h"
#include "tools/profgen/binary/instruction.h"

enum {
  /* A function is followed under a stack if one of its steps has such a part of all counts. */
  FOLLOWED_PARTS = 20000,
  /* How many steps a search for the next probe may look at, and how many in a row. */
  SEARCH_STEPS = 256,
  SEARCH_DEPTH = 8,
  MOST_AT_ONE_ADDRESS = 256, /* that are put in order together */
  /* A miss is rare if it comes less than once in so many runs. */
  RARE_MISS_PARTS = 16,
};

/* A step, as the search sees it. */
typedef struct Run {
  const Step *step;
  Address start;
  Address next; /* where its function went on; 0 if it was left */
  const PlacedProbe *first, *last;
} Run;

typedef VEC(const PlacedProbe *) Probes;

typedef struct Follower {
  ContextBuilder *contexts;
  uint32_t stack;
  Address function;
  Arena arena;
  VEC(Run) runs; /* by their starts */
  Probes probes; /* of the step at hand */
  uint32_t steps_left;
} Follower;

static bool is_miss(const Step *step) {
  return step->kind == STEP_VALUE && step->start == VALUE_MISPREDICTION;
}

/* A miss has the length of its run as its value. */
static Address start_of(const Step *step) {
  return is_miss(step) ? step->end - step->target : step->start;
}

/* --- Pairs of probes --- */

/* A probe, or an inlined call. */
typedef struct Point {
  const ProbeBody *body;
  uint32_t id;
} Point;

static Point call_of(Point point) {
  return point.body ? (Point){point.body->caller, point.body->site} : point;
}

static uint32_t depth_of(const ProbeBody *body) {
  uint32_t depth = 0;
  for (; body; body = body->caller)
    depth++;
  return depth;
}

/* Each piece of a split function has its own copy of a body. */
static bool is_same_body(const ProbeBody *a, const ProbeBody *b) {
  for (; a != b; a = a->caller, b = b->caller)
    if (!a || !b || a->function != b->function || a->site != b->site)
      return false;
  return true;
}

/* Raises both to the innermost body that holds them. Returns false if there is none. */
static bool meet(Point *a, Point *b) {
  if (a->body == b->body)
    return true;
  uint32_t a_depth = depth_of(a->body), b_depth = depth_of(b->body);
  for (; a_depth > b_depth; a_depth--)
    *a = call_of(*a);
  for (; b_depth > a_depth; b_depth--)
    *b = call_of(*b);
  while (!is_same_body(a->body, b->body)) {
    *a = call_of(*a);
    *b = call_of(*b);
  }
  return a->body;
}

static Point point_of(const PlacedProbe *probe) {
  return (Point){probe->body, probe->id};
}

static void add_value(Follower *follower, ValueKind kind, Point at, uint32_t value,
                      uint64_t count) {
  ContextBuilder *contexts = follower->contexts;
  Node *node = context_builder_find(contexts, follower->stack, follower->function, at.body)->node;
  if (node)
    node_add_value(&contexts->profile->arena, node, (ValueCount){kind, {at.id, 0}, {value}, count});
}

/* With no `next`, the function was left. */
static void add_edge(Follower *follower, const PlacedProbe *probe, const PlacedProbe *next,
                     uint64_t count) {
  Point from = point_of(probe), to = {0};
  if (next) {
    to = point_of(next);
    if (to.id == ENTRY_PROBE &&
        to.body->caller) /* the inlinee may have been left, and entered again */
      to = call_of(to);
    if (!meet(&from, &to))
      return;
    add_value(follower, VALUE_EDGE, from, to.id == ENTRY_PROBE ? 0 : to.id, count);
  }
  for (Point left = point_of(probe); left.body != (next ? from.body : NULL); left = call_of(left))
    add_value(follower, VALUE_EDGE, left, 0, count);
}

/* Ids mostly rise as the code runs. */
static bool has_lower_id(const PlacedProbe *a, const PlacedProbe *b) {
  Point x = point_of(a), y = point_of(b);
  return meet(&x, &y) && x.id < y.id;
}

/* Where a probe goes among those at its address, which start at `first`. The table has those body
 * by body, and each body's in their order. */
static uint32_t place_among(Probes probes, uint32_t first, const PlacedProbe *probe) {
  uint32_t place = probes.count;
  while (place > first && probes.items[place - 1]->body != probe->body &&
         has_lower_id(probe, probes.items[place - 1]))
    place--;
  return place;
}

static void list_probes(Follower *follower, const ProbeTable *table, uint64_t start,
                        uint64_t last) {
  Probes *probes = &follower->probes;
  probes->count = 0;
  for (uint32_t i = probe_table_search(table, start), first = 0;
       i < table->by_address.count && table->by_address.items[i]->address <= last; i++) {
    const PlacedProbe *probe = table->by_address.items[i];
    if (probe->kind != PROBE_BLOCK || probe_id_is_guard(probe->id))
      continue;
    if (probes->count && (probes->items[first]->address != probe->address ||
                          probes->count - first == MOST_AT_ONE_ADDRESS))
      first = probes->count;
    uint32_t place = place_among(*probes, first, probe);
    vec_insert(&follower->arena, probes, place, probe);
  }
}

/* --- Runs --- */

static Address next_in_function(const Follower *follower, Place end, const Step *step) {
  Instruction branch = instruction_at(end.binary, end.address);
  if (branch.flow == FLOW_CALL)
    return step->end + branch.length;
  Place target = place_of(follower->contexts->binaries, step->target);
  bool stays = branch.flow != FLOW_RETURN && target.binary == end.binary &&
               binary_is_within(end.binary, end.function, target.address);
  return stays ? step->target : 0;
}

/* Also adds the edges within it. */
static void add_run(Follower *follower, Place end, const Step *step) {
  Run run = {.step = step, .start = start_of(step)};
  list_probes(follower, &end.binary->probes, end.address - (step->end - run.start), end.address);
  Probes probes = follower->probes;
  if (probes.count) {
    run.first = probes.items[0];
    run.last = probes.items[probes.count - 1];
  }
  if (!is_miss(step)) {
    run.next = next_in_function(follower, end, step);
    for (uint32_t i = 1; i < probes.count; i++)
      add_edge(follower, probes.items[i - 1], probes.items[i], step->count);
  }
  vec_push(&follower->arena, &follower->runs, run);
}

static const Run *first_run_from(const Follower *follower, Address start) {
  uint32_t low = 0;
  for (uint32_t high = follower->runs.count; low < high;) {
    uint32_t middle = low + (high - low) / 2;
    if (follower->runs.items[middle].start < start)
      low = middle + 1;
    else
      high = middle;
  }
  return &follower->runs.items[low];
}

/* `count` runs came to `at`, and `probe` was their last. */
static void follow(Follower *follower, const PlacedProbe *probe, Address at, uint64_t count,
                   unsigned depth) {
  if (!at) {
    add_edge(follower, probe, NULL, count);
    return;
  }
  const Run *first = first_run_from(follower, at), *end = first;
  uint64_t total = 0;
  for (; end < follower->runs.items + follower->runs.count && end->start == at; end++) {
    if (!follower->steps_left)
      return;
    follower->steps_left--;
    total = count_add(total, is_miss(end->step) ? 0 : end->step->count);
  }
  for (const Run *run = first; total && run < end; run++) {
    uint64_t part = count_scale(count, run->step->count, total);
    if (!part || (is_miss(run->step) && run->first))
      continue;
    if (is_miss(run->step))
      add_value(follower, VALUE_MISPREDICTION, point_of(probe), 1, part);
    else if (run->first)
      add_edge(follower, probe, run->first, part);
    else if (depth < SEARCH_DEPTH)
      follow(follower, probe, run->next, part, depth + 1);
  }
}

static void follow_function(Follower *follower, const Step *const *steps, uint32_t count) {
  follower->runs.count = 0;
  for (uint32_t i = 0; i < count; i++)
    add_run(follower, place_of(follower->contexts->binaries, steps[i]->end), steps[i]);
  for (const Run *run = follower->runs.items; run < follower->runs.items + count; run++) {
    follower->steps_left = SEARCH_STEPS;
    if (run->last && is_miss(run->step))
      add_value(follower, VALUE_MISPREDICTION, point_of(run->last), 1, run->step->count);
    else if (run->last)
      follow(follower, run->last, run->next, run->step->count, 0);
  }
}

uint64_t branch_sites_least_count(const Steps *steps) {
  uint64_t total = 0;
  for (uint32_t i = 0; i < steps->steps.count; i++)
    if (steps->steps.items[i].kind == STEP_BRANCH)
      total = count_add(total, steps->steps.items[i].count);
  return total / FOLLOWED_PARTS;
}

static int compare_starts(const void *a, const void *b) {
  const Step *x = *(const Step *const *)a, *y = *(const Step *const *)b;
  return start_of(x) != start_of(y) ? ORDER(start_of(x), start_of(y)) : ORDER(x, y);
}

/* Leaves the branches and misses whose runs lie in a function that is hot under this stack. */
static void keep_hot_functions(Follower *follower, StepList *steps, uint64_t least) {
  const Binaries *binaries = follower->contexts->binaries;
  Map hot = {0};
  for (uint32_t i = 0; i < steps->count; i++) {
    const Step *step = steps->items[i];
    Place place = step->count >= least ? place_of(binaries, step->end) : (Place){0};
    if (place.function && !place.binary->is_flow_sensitive)
      map_slot(&follower->arena, &hot, address_function(binaries, step->end));
  }
  uint32_t kept = 0;
  for (uint32_t i = 0; hot.count && i < steps->count; i++) {
    const Step *step = steps->items[i];
    Address function = address_function(binaries, step->end);
    if ((step->kind == STEP_BRANCH || is_miss(step)) && map_find(&hot, function) &&
        start_of(step) >= function && start_of(step) <= step->end)
      steps->items[kept++] = step;
  }
  steps->count = kept;
}

void branch_sites_add(ContextBuilder *contexts, uint32_t stack, StepList steps, uint64_t least) {
  Follower follower = {.contexts = contexts, .stack = stack};
  keep_hot_functions(&follower, &steps, least);
  vec_sort(&steps, compare_starts);
  for (uint32_t first = 0, end = 0; first < steps.count; first = end) {
    follower.function = address_function(contexts->binaries, steps.items[first]->end);
    while (end < steps.count &&
           address_function(contexts->binaries, steps.items[end]->end) == follower.function)
      end++;
    follow_function(&follower, steps.items + first, end - first);
  }
  arena_free(&follower.arena);
}

/* --- Trimming --- */

/* An edge that is the only way to a probe has that probe's count, and one more edge has the rest.
 * But a loop can explain its own count, with any number of entries. */
static bool edges_say_more(ValueSpan site, const Map *ways_in) {
  uint32_t shared = 0;
  bool goes_back = false;
  for (const ValueCount *edge = site.items; edge < site.items + site.count; edge++) {
    shared += map_number(ways_in, edge->value) > 1;
    goes_back |= edge->value && edge->value <= edge->at.id;
  }
  return site.count > 1 && (shared > 1 || goes_back);
}

static bool is_useful(const Node *node, ValueSpan site, const Map *ways_in, uint64_t hot_count) {
  ValueKind kind = site.items->kind;
  if (kind != VALUE_EDGE && kind != VALUE_MISPREDICTION)
    return true;
  const Record *record = node_find_record(node, site.items->at);
  if (!record || record->count < hot_count)
    return false;
  return kind == VALUE_EDGE ? edges_say_more(site, ways_in)
                            : values_total(site) >= record->count / RARE_MISS_PARTS;
}

static void trim_node(Arena *scratch, Node *node, uint64_t hot_count) {
  Map ways_in = {0};
  ValueSpan edges = node_values_of_kind(node, VALUE_EDGE);
  for (uint32_t i = 0; i < edges.count; i++)
    map_slot(scratch, &ways_in, edges.items[i].value)->number++;
  uint32_t kept = 0;
  for (ValueSpan rest = node_values(node), site; (site = values_take_site(&rest)).count;)
    if (is_useful(node, site, &ways_in, hot_count))
      for (uint32_t i = 0; i < site.count; i++)
        node->values->items[kept++] = site.items[i];
  node->values->count = kept;
  if (!kept)
    node->values = NULL;
}

void branch_sites_trim(Profile *profile) {
  Arena arena = {0}, scratch = {0};
  Nodes nodes = profile_nodes(&arena, profile);
  uint64_t hot_count = summary_hot_count(&profile->summary);
  for (uint32_t i = 0; i < nodes.count; i++) {
    if (nodes.items[i]->values)
      trim_node(&scratch, nodes.items[i], hot_count);
    arena_reset(&scratch);
  }
  arena_free(&scratch);
  arena_free(&arena);
}
