#include "profile/analysis/function_totals.h"

#include "profile/merge.h"
#include "support/count.h"

enum { CACHE_LINE = 64, PREFETCHED_BYTES = 8 * CACHE_LINE, LOOK_AHEAD = 8 };

/* Always inlined, or GCC sees a function without effects and drops its calls. */
__attribute__((always_inline)) static inline void prefetch(const void *start, size_t size) {
  for (size_t offset = 0; offset < size && offset < PREFETCHED_BYTES; offset += CACHE_LINE)
    __builtin_prefetch((const char *)start + offset);
}

void node_prefetch_children(const Node *node) {
  for (uint32_t i = 0; i < node->children.count; i++)
    prefetch(node->children.items[i], sizeof(Node));
  for (uint32_t i = 0; i < node->children.count; i++) {
    const Node *child = node->children.items[i];
    __builtin_prefetch(child->function);
    __builtin_prefetch((const void *)child->children.items);
    prefetch(child->body.items, child->body.count * sizeof(Record));
  }
}

const Node *function_node(const FunctionSamples *function, uint32_t index) {
  const Node *far = function->nodes[index + LOOK_AHEAD];
  const Node *near = function->nodes[index + LOOK_AHEAD / 2];
  if (far)
    prefetch(far, sizeof(Node));
  if (near)
    prefetch(near->body.items, near->body.count * sizeof(Record));
  return function->nodes[index];
}

Total node_samples(const Node *node) {
  Total samples = 0;
  for (uint32_t i = 0; i < node->body.count; i++)
    samples += node->body.items[i].count;
  return samples;
}

bool node_is_recursive(const Node *node) {
  for (const Node *caller = node->parent; caller; caller = caller->parent)
    if (caller->function == node->function)
      return true;
  return false;
}

typedef struct Visit {
  const Node *node;
  FunctionSamples *function;
} Visit;

typedef struct Counter {
  Arena scratch;
  VEC(Visit) visits;
  FunctionTotals *totals;
  bool *on_stack; /* by Symbol.number */
} Counter;

/* Returns the samples of the subtree. */
static Total count_subtree(Counter *counter, const Node *node, uint32_t depth) {
  FunctionTotals *totals = counter->totals;
  uint32_t number = node->function->number;
  FunctionSamples *function = &totals->functions[number];
  node_prefetch_children(node);
  vec_push(&counter->scratch, &counter->visits, (Visit){node, function});
  Total samples = node_samples(node);
  function->self += samples;
  function->entries = count_add(function->entries, profile_context_entries(totals->profile, node));
  function->checksum = count_max(function->checksum, node->checksum);
  function->node_count++;
  function->context_count += node->sampled;
  if (depth > totals->depth)
    totals->depth = depth;

  bool outermost = !counter->on_stack[number];
  counter->on_stack[number] = true;
  for (uint32_t i = 0; i < node->children.count; i++)
    samples += count_subtree(counter, node->children.items[i], depth + 1);
  if (outermost) {
    counter->on_stack[number] = false;
    function->inclusive += samples;
  }
  return samples;
}

/* The lists follow each other in one array, so fetching ahead goes on into the next function. */
static void list_nodes(Arena *arena, const Counter *counter) {
  FunctionTotals *totals = counter->totals;
  const Node **next = NEW_ARRAY(arena, const Node *, (size_t)counter->visits.count + LOOK_AHEAD);
  for (uint32_t i = 0; i < totals->profile->symbols.count; i++) {
    FunctionSamples *function = &totals->functions[i];
    function->nodes = next;
    next += function->node_count;
    function->node_count = 0;
  }
  for (uint32_t i = 0; i < counter->visits.count; i++) {
    Visit visit = counter->visits.items[i];
    visit.function->nodes[visit.function->node_count++] = visit.node;
  }
}

FunctionTotals function_totals_make(Arena *arena, const Profile *profile) {
  uint32_t symbol_count = profile->symbols.count;
  FunctionTotals totals = {.profile = profile,
                           .functions = NEW_ARRAY(arena, FunctionSamples, symbol_count)};
  Counter counter = {.totals = &totals};
  counter.on_stack = NEW_ARRAY(&counter.scratch, bool, symbol_count);
  for (uint32_t i = 0; i < profile->roots.count; i++)
    totals.samples += count_subtree(&counter, profile->roots.items[i], 1);
  list_nodes(arena, &counter);
  arena_free(&counter.scratch);

  for (uint32_t i = 0; i < symbol_count; i++) {
    FunctionSamples *function = &totals.functions[i];
    function->function = profile->symbols.items[i];
    totals.context_count += function->context_count;
    totals.function_count += function->context_count != 0;
  }
  return totals;
}

const char *function_totals_layout(const FunctionTotals *totals) {
  if (totals->profile->kind.layout == LAYOUT_CONTEXT)
    return "context";
  if (totals->depth <= 1)
    return "flat";
  return totals->profile->kind.preinlined ? "pre-inlined" : "nested";
}

/* Locations come in order, so `next` only moves forward through the blocks. */
static inline void add_block(Arena *arena, Blocks *blocks, uint32_t *next, Location at,
                             uint64_t count) {
  while (*next < blocks->count && location_key(blocks->items[*next].at) < location_key(at))
    ++*next;
  if (*next == blocks->count || location_key(blocks->items[*next].at) != location_key(at))
    vec_insert(arena, blocks, *next, (Block){at, 0});
  blocks->items[*next].samples += count;
}

void function_blocks(Arena *arena, const FunctionTotals *totals, const FunctionSamples *function,
                     bool inlined_calls, Blocks *blocks) {
  inlined_calls &= totals->profile->kind.layout == LAYOUT_NESTED;
  blocks->count = 0;
  for (uint32_t n = 0; n < function->node_count; n++) {
    const Node *node = function_node(function, n);
    for (uint32_t i = 0, next = 0; i < node->body.count; i++)
      add_block(arena, blocks, &next, node->body.items[i].at, node->body.items[i].count);
    for (uint32_t i = 0, next = 0; inlined_calls && i < node->children.count; i++)
      add_block(arena, blocks, &next, node->children.items[i]->site,
                profile_context_entries(totals->profile, node->children.items[i]));
  }
}

ValueSpan function_values(Arena *arena, const FunctionSamples *function) {
  Node sum = {0};
  for (uint32_t i = 0; i < function->node_count; i++)
    node_add_samples(arena, &sum, &(Node){.values = function_node(function, i)->values}, 1, NULL);
  return node_values(&sum);
}
