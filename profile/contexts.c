#include "profile/contexts.h"

#include "profile/merge.h"
#include "support/count.h"

typedef enum NodeState { NODE_FREE, NODE_CLAIMED, NODE_GONE } NodeState;

typedef struct FunctionState {
  uint64_t checksum, stale_checksum;
  bool has_checksum, is_stale, pending, visited;
  SampleTally tally;
  Nodes nodes; /* every node that the function has had */
} FunctionState;

static FunctionState *find_function(const Contexts *contexts, Guid guid) {
  return map_pointer(&contexts->functions, guid);
}

static FunctionState *function_state(Contexts *contexts, Guid guid) {
  Arena *arena = &contexts->profile->arena;
  MapValue *slot = map_slot(arena, &contexts->functions, guid);
  if (!slot->pointer)
    slot->pointer = NEW(arena, FunctionState);
  return slot->pointer;
}

static uint64_t call_key(Guid caller, Location site, Guid callee) {
  return key_extend(key_extend(caller, site.id), callee);
}

void contexts_set_checksum(Contexts *contexts, Guid function, uint64_t checksum) {
  FunctionState *state = function_state(contexts, function);
  state->checksum = checksum;
  state->has_checksum = true;
}

void contexts_will_visit(Contexts *contexts, Guid function) {
  function_state(contexts, function)->pending = true;
}

void contexts_note_inlined(Contexts *contexts, Guid caller, Location site, Guid callee) {
  map_slot(&contexts->profile->arena, &contexts->inlined_calls, call_key(caller, site, callee));
}

/* Moves a detached subtree into another. Being detached, it cannot overlap the other, even where
 * recursion had made it a descendant. */
static void absorb(Profile *profile, Node *into, Node *from) {
  node_add_samples(&profile->arena, into, from, 1, NULL);
  for (uint32_t i = 0; i < from->children.count; i++) {
    Node *child = from->children.items[i];
    Node *twin = node_find_child(into, child->site, child->function->guid);
    if (twin)
      absorb(profile, twin, child);
    else
      node_attach(profile, into, child);
  }
  from->children.count = 0;
  from->state = NODE_GONE;
}

static void discard(Node *node) {
  for (uint32_t i = 0; i < node->children.count; i++)
    discard(node->children.items[i]);
  node->state = NODE_GONE;
}

static void promote(Profile *profile, Node *node) {
  node_detach(node);
  if (node->attributes & ATTRIBUTE_COPIED_TO_BASE)
    discard(node);
  else
    absorb(profile, profile_root(profile, node->function), node);
}

/* Once the caller's record has the count, the child can leave without taking it along. */
static void count_call_in_caller(Profile *profile, const Node *child) {
  uint64_t entries = node_entry_count(child);
  if (!child->sampled && !entries)
    return;
  Record *record = node_record(&profile->arena, child->parent, child->site);
  CallTarget *target = record_target(&profile->arena, record, child->function);
  if (profile->kind.layout == LAYOUT_NESTED) { /* records hold only the calls that were made */
    target->count = count_add(target->count, entries);
    record->count = count_add(record->count, entries);
  } else {
    target->count = count_max(target->count, entries);
    record->count = count_max(record->count, entries);
  }
}

/* A line has a count of its own, whatever its calls do, and an inlinee's entries are a guess. */
static void count_call_in_line(Profile *profile, Node *child) {
  child->head = node_first_count(child);
  bool is_counted = node_find_record(child->parent, child->site);
  Record *record = node_record(&profile->arena, child->parent, child->site);
  CallTarget *target = record_target(&profile->arena, record, child->function);
  target->count = profile->kind.layout == LAYOUT_NESTED ? count_add(target->count, child->head)
                                                        : count_max(target->count, child->head);
  record->count = is_counted ? record->count : target->count;
}

static bool note_if_stale(FunctionState *state, const Node *node) {
  if (!state || !state->has_checksum || (node->checksum && node->checksum == state->checksum))
    return false;
  if (!node->checksum && !node->body.count)
    return false;
  state->is_stale = true;
  state->stale_checksum = node->checksum;
  return true;
}

/* A stale node's counts and call sites mean nothing here, but its callees' samples still do. */
static void remove_stale(Profile *profile, const Nodes *stale) {
  Arena scratch = {0};
  Nodes orphans = {0};
  for (uint32_t i = 0; i < stale->count; i++) {
    Node *node = stale->items[i];
    while (node->children.count) {
      vec_push(&scratch, &orphans, node->children.items[node->children.count - 1]);
      node_detach(orphans.items[orphans.count - 1]);
    }
    bool is_root = profile_find_root(profile, node->function->guid) == node;
    node_detach(node);
    *node = (Node){.function = node->function, .state = is_root ? NODE_FREE : NODE_GONE};
  }
  for (uint32_t i = 0; i < orphans.count; i++)
    if (orphans.items[i]->state != NODE_GONE)
      promote(profile, orphans.items[i]);
  arena_free(&scratch);
}

void contexts_prepare(Contexts *contexts) {
  Profile *profile = contexts->profile;
  Arena scratch = {0};
  Nodes nodes = profile_nodes(&scratch, profile), stale = {0};
  for (uint32_t i = 0; i < nodes.count; i++) {
    Node *node = nodes.items[i];
    FunctionState *state = find_function(contexts, node->function->guid);
    bool is_stale = note_if_stale(state, node);
    if (is_stale)
      vec_push(&scratch, &stale, node);
    if (state) {
      uint64_t *sum = is_stale ? &state->tally.stale : &state->tally.fitting;
      *sum = count_add(*sum, node_own_samples(node));
    }
    if (!node->parent)
      continue;
    if (profile->kind.probes)
      count_call_in_caller(profile, node);
    else
      count_call_in_line(profile, node);
    if (state)
      vec_push(&profile->arena, &state->nodes, node);
  }
  remove_stale(profile, &stale);
  arena_free(&scratch);
}

static bool is_expected_inline(const Contexts *contexts, const Node *node) {
  if (contexts->expectation == EXPECT_PREINLINED && node->attributes & ATTRIBUTE_SHOULD_INLINE)
    return true;
  if (contexts->expectation == EXPECT_REPLAYED && node->inlined)
    return true;
  return map_find(&contexts->inlined_calls,
                  call_key(node->parent->function->guid, node->site, node->function->guid));
}

/* In a cycle of calls, some callee is visited before its caller. Its context stays where it is if
 * that caller, or one that inlines it, is known to have a use for it. */
static bool is_reserved(const Contexts *contexts, const Node *node) {
  for (const Node *above = node->parent; above; above = above->parent)
    if (above->function == node->function)
      return false; /* nothing is inlined into itself */
  for (; node->parent && node->parent->state == NODE_FREE; node = node->parent) {
    if (!is_expected_inline(contexts, node))
      return false;
    const FunctionState *caller = find_function(contexts, node->parent->function->guid);
    if (caller && caller->pending)
      return true;
  }
  return false;
}

Node *contexts_visit(Contexts *contexts, Guid function) {
  FunctionState *state = function_state(contexts, function);
  state->pending = false;
  state->visited = true;
  for (uint32_t i = 0; i < state->nodes.count; i++) {
    Node *node = state->nodes.items[i];
    if (node->state == NODE_FREE && !is_reserved(contexts, node))
      promote(contexts->profile, node);
  }
  Node *base = profile_find_root(contexts->profile, function);
  if (!base || (!base->sampled && !base->children.count))
    return NULL;
  contexts_claim(base);
  return base;
}

void contexts_claim(Node *context) {
  context->state = NODE_CLAIMED;
}

bool contexts_stale_checksum(const Contexts *contexts, Guid function, uint64_t *checksum) {
  const FunctionState *state = find_function(contexts, function);
  if (!state || !state->is_stale)
    return false;
  *checksum = state->stale_checksum;
  return true;
}

SampleTally contexts_tally(const Contexts *contexts, Guid function) {
  const FunctionState *state = find_function(contexts, function);
  return state ? state->tally : (SampleTally){0};
}

bool contexts_was_visited(const Contexts *contexts, Guid function) {
  const FunctionState *state = find_function(contexts, function);
  return state && state->visited;
}
