#include "tools/profgen/attribute/probe_profile.h"

#include "profile/merge.h"
#include "profile/values.h"
#include "support/count.h"
#include "tools/profgen/attribute/branch_sites.h"
#include "tools/profgen/attribute/call_sizes.h"
#include "tools/profgen/attribute/useful_contexts.h"
#include "tools/profgen/binary/body_names.h"

/* Beyond this, items are appended and sorted in the end, as each insertion would move the rest. */
enum { MANY_ITEMS = 512 };

/* A timer finds a block in proportion to its length. A point counts as this divided by the block's
 * bytes, which is its runs on an arbitrary scale. */
enum { POINT_WEIGHT = 256 };

/* A body with no more probes gets room for all at once, and their zeros one by one. */
enum { FEW_PROBES = 12 };

typedef struct Attributor {
  ProbeAttribution *attribution;
  Profile *profile;
  ContextBuilder *contexts;
  Arena scratch;
  Nodes unsorted;  /* those that have a call whose targets are out of order */
  Map is_unsorted; /* the same, as a set */
  /* The step at hand: */
  const Binary *binary;
  uint32_t stack;
  Address function;
} Attributor;

static Record *add_count(Attributor *attributor, Node *context, Location at, uint64_t count) {
  Record *record = node_record(&attributor->profile->arena, context, at);
  record->count = count_add(record->count, count);
  context->total = count_add(context->total, count);
  context->sampled = true;
  return record;
}

static void add_call(Attributor *attributor, Node *context, uint32_t site, const Symbol *callee,
                     uint64_t count) {
  Record *record = add_count(attributor, context, (Location){site, 0}, count);
  if (!callee)
    return;
  if (record->targets.count < MANY_ITEMS) {
    CallTarget *target = record_target(&attributor->profile->arena, record, callee);
    target->count = count_add(target->count, count);
    return;
  }
  vec_push(&attributor->profile->arena, &record->targets, (CallTarget){callee, count});
  if (!map_slot(&attributor->scratch, &attributor->is_unsorted, key_of(context))->number++)
    vec_push(&attributor->scratch, &attributor->unsorted, context);
}

static void sort_targets(Attributor *attributor) {
  while (attributor->unsorted.count)
    node_normalize(&attributor->profile->arena, vec_pop(&attributor->unsorted));
  attributor->is_unsorted = (Map){0};
}

static BodyContext *look_up(Attributor *attributor, const ProbeBody *body) {
  return context_builder_find(attributor->contexts, attributor->stack, attributor->function, body);
}

static Node *context_for(Attributor *attributor, const PlacedProbe *probe, uint64_t count) {
  ProbeAttribution *attribution = attributor->attribution;
  BodyContext *found = look_up(attributor, probe->body);
  if (!found->node) {
    attribution->undescribed = count_add(attribution->undescribed, count);
  } else if (!found->is_visited) {
    found->is_visited = true;
    vec_push(&attribution->arena, &attribution->visits,
             (Visit){found->node, &attributor->binary->probes, probe->body});
    if (!found->node->body.count)
      vec_reserve(&attribution->profile.arena, &found->node->body,
                  count_min(probe->body->probe_count, FEW_PROBES));
  }
  return found->node;
}

/* The counts wait in the target's context for probe_profile_settle_guards(). */
static void count_guard(Attributor *attributor, const PlacedProbe *probe, uint64_t count) {
  const ProbeBody *body = probe->body;
  if (!body->site || !body->descriptor)
    return;
  Node *caller = look_up(attributor, body->caller)->node;
  if (!caller)
    return;
  Profile *profile = attributor->profile;
  Node *target = context_builder_child(
      attributor->contexts, caller, body->site,
      profile_symbol(profile, body->descriptor->guid, body->descriptor->name));
  target->checksum = body->descriptor->checksum;
  attributor->attribution->has_guards = true;
  Record *record = node_record(&profile->arena, target, (Location){probe->id, 0});
  record->count = count_add(record->count, count);
}

static void count_block(Attributor *attributor, const PlacedProbe *probe, uint64_t count) {
  if (probe_id_is_guard(probe->id)) {
    count_guard(attributor, probe, count);
    return;
  }
  Node *context = context_for(attributor, probe, count);
  if (!context)
    return;
  add_count(attributor, context, (Location){probe->id, probe->discriminator}, count);
  if (probe->id != ENTRY_PROBE)
    return;
  context->head = count_add(context->head, count);
  if (!probe->body->site)
    return;
  /* An inlined call has no instruction left to be counted by. */
  Node *caller = look_up(attributor, probe->body->caller)->node;
  if (caller)
    add_call(attributor, caller, probe->body->site, context->function, count);
}

static void count_range(Attributor *attributor, uint64_t first, uint64_t last, uint64_t count) {
  const ProbeTable *table = &attributor->binary->probes;
  for (uint32_t i = probe_table_search(table, first);
       i < table->by_address.count && table->by_address.items[i]->address <= last; i++)
    if (table->by_address.items[i]->kind == PROBE_BLOCK)
      count_block(attributor, table->by_address.items[i], count);
}

/* By the name that its own probes have. The symbol may be an alias, or that of a function which the
 * linker has folded into this one. */
static const Symbol *callee_at(Attributor *attributor, Address target) {
  Place place = place_of(attributor->contexts->binaries, target);
  if (!place.function || place.function->start != place.address)
    return NULL;
  const ProbeTable *table = &place.binary->probes;
  Str name = name_canonical(place.function->name);
  const ProbeBody *body = probe_table_outer_body(table, place.address, place.function->end);
  /* With a sentinel, the first probe may be a stray one of an inlinee. */
  if (!body || !body->descriptor ||
      (body->has_sentinel && !body_names_is_of(body, name) &&
       map_find(&table->descriptors, name_guid(name))))
    return profile_symbol_named(attributor->profile, name);
  return profile_symbol(attributor->profile, body->descriptor->guid, body->descriptor->name);
}

static void count_call(Attributor *attributor, uint64_t address, const Step *step) {
  const PlacedProbe *probe = probe_table_call_at(&attributor->binary->probes, address);
  Node *context = probe ? context_for(attributor, probe, 0) : NULL;
  if (context)
    add_call(attributor, context, probe->id, callee_at(attributor, step->target), step->count);
}

/* The block is taken to run from the block probes at or before the point to the next ones. */
static void count_point(Attributor *attributor, Place place, uint64_t count) {
  const ProbeTable *table = &place.binary->probes;
  uint32_t after = probe_table_search(table, place.address + 1), before = after;
  while (before && table->by_address.items[before - 1]->kind != PROBE_BLOCK)
    before--;
  while (after < table->by_address.count && table->by_address.items[after]->kind != PROBE_BLOCK)
    after++;
  if (!before || table->by_address.items[before - 1]->address < place.function->start)
    before = after + 1; /* in the prologue, which belongs to the first block */
  if (before > table->by_address.count ||
      table->by_address.items[before - 1]->address >= place.function->end)
    return;
  uint64_t start = table->by_address.items[before - 1]->address, end = place.function->end;
  if (after < table->by_address.count)
    end = count_min(end, table->by_address.items[after]->address);
  uint64_t bytes = start < end ? end - start : start - place.function->start;
  count_range(attributor, start, start,
              count_multiply(count, count_max(POINT_WEIGHT / count_max(bytes, 4), 1)));
}

static void attribute_step(Attributor *attributor, const Step *step) {
  Place place = place_of(attributor->contexts->binaries, step->end);
  if (!place.function)
    return;
  attributor->binary = place.binary;
  attributor->function = step->end - (place.address - place.function->start);
  if (step->kind == STEP_VALUE) {
    if (step->start == VALUE_SIZE)
      call_sizes_add(attributor->contexts, attributor->stack, attributor->function, step);
    return;
  }
  if (step->kind == STEP_POINT)
    count_point(attributor, place, step->count);
  else if (step->start >= attributor->function && step->start <= step->end)
    count_range(attributor, place.address - (step->end - step->start), place.address, step->count);
  if (step->kind == STEP_BRANCH)
    count_call(attributor, place.address, step);
}

enum { CODE_BUCKETS = 1 << 14, CODE_BUCKET_BYTES = 64 };

/* A step, with the stack that it is to count under and the bucket of its address. */
typedef struct Turn {
  uint32_t step, stack, code;
} Turn;

typedef VEC(Turn) Turns;

/* The steps that have counts, by their shortened stacks and then roughly by address, so that the
 * work stays with a few contexts and probes at a time. Two passes of a counting sort. */
static Turns put_in_order(Arena *arena, const Steps *steps, Indexes shortened, bool points) {
  Arena scratch = {0};
  uint32_t *next_by_code = NEW_ARRAY(&scratch, uint32_t, CODE_BUCKETS + 1);
  uint32_t *next_by_stack = NEW_ARRAY(&scratch, uint32_t, (size_t)steps->stacks.count + 2);
  Turns turns = {0};
  arena_will_fill(vec_reserve(arena, &turns, steps->steps.count),
                  steps->steps.count * sizeof(Turn));
  for (uint32_t i = 0; i < steps->steps.count; i++) {
    const Step *step = &steps->steps.items[i];
    if (!step->count || (step->kind == STEP_POINT) != points)
      continue;
    Turn turn = {i, shortened.count ? shortened.items[step->stack] : step->stack,
                 (uint32_t)(step->end / CODE_BUCKET_BYTES % CODE_BUCKETS)};
    vec_push(arena, &turns, turn);
    next_by_code[turn.code + 1]++;
    next_by_stack[turn.stack + 1]++;
  }
  for (uint32_t code = 0; code < CODE_BUCKETS; code++)
    next_by_code[code + 1] += next_by_code[code];
  for (uint32_t stack = 0; stack < steps->stacks.count; stack++)
    next_by_stack[stack + 1] += next_by_stack[stack];
  Turn *by_code = NEW_ARRAY(&scratch, Turn, turns.count);
  arena_will_fill(by_code, turns.count * sizeof(Turn));
  for (uint32_t i = 0; i < turns.count; i++)
    by_code[next_by_code[turns.items[i].code]++] = turns.items[i];
  for (uint32_t i = 0; i < turns.count; i++)
    turns.items[next_by_stack[by_code[i].stack]++] = by_code[i];
  arena_free(&scratch);
  return turns;
}

/* For the stack of the turn at `first`. The list is only room. */
static void add_branch_sites(Attributor *attributor, const Steps *steps, Turns order,
                             uint32_t first, StepList *list, uint64_t least) {
  uint32_t stack = order.items[first].stack;
  list->count = 0;
  for (uint32_t i = first; i < order.count && order.items[i].stack == stack; i++)
    vec_push(&attributor->scratch, list, &steps->steps.items[order.items[i].step]);
  branch_sites_add(attributor->contexts, stack, *list, least);
}

void probe_profile_attribute(ProbeAttribution *attribution, Steps *steps, bool points) {
  Profile *profile = &attribution->profile;
  profile->kind.layout = LAYOUT_CONTEXT;
  profile->kind.probes = true;
  ContextBuilder *contexts = &attribution->contexts;
  contexts->binaries = attribution->tail_calls.binaries;
  contexts->steps = steps;
  contexts->tail_calls = &attribution->tail_calls;
  contexts->profile = profile;
  tail_calls_observe(&attribution->tail_calls, steps);
  Attributor attributor = {.attribution = attribution, .profile = profile, .contexts = contexts};
  Indexes shortened = {0};
  if (!attribution->keeps_stacks)
    shortened = useful_contexts_of_stacks(&attributor.scratch, contexts->binaries, steps);
  Turns order = put_in_order(&attributor.scratch, steps, shortened, points);
  StepList list = {0};
  uint64_t least = branch_sites_least_count(steps);
  for (uint32_t i = 0; i < order.count; i++) {
    if (!points && (!i || order.items[i].stack != order.items[i - 1].stack))
      add_branch_sites(&attributor, steps, order, i, &list, least);
    enum { AHEAD = 8 };
    if (i + AHEAD < order.count) {
      const Step *coming = &steps->steps.items[order.items[i + AHEAD].step];
      __builtin_prefetch(&coming->start);
      __builtin_prefetch(&coming->count);
    }
    Step *step = &steps->steps.items[order.items[i].step];
    attributor.stack = order.items[i].stack;
    attribute_step(&attributor, step);
    step->count = 0;
  }
  sort_targets(&attributor);
  context_builder_sort(contexts);
  arena_free(&attributor.scratch);
}

static uint64_t count_at(const Node *node, uint32_t id) {
  const Record *record = node_find_record(node, (Location){id, 0});
  return record ? record->count : 0;
}

/* The hits of a target's guard that no other probe has seen. A call's first guard is tried as often
 * as the call is made, which bounds them where the compiler has merged the guard's arms again. */
static uint64_t unseen_hits(const Node *target) {
  const Node *caller = target->parent;
  uint64_t hits =
      count_subtract(count_at(target, GUARD_TRIED_ID), count_at(target, GUARD_MISSED_ID));
  uint64_t calls = 0;
  for (uint32_t i = 0; hits && i < caller->children.count; i++)
    if (caller->children.items[i]->site.id == target->site.id)
      calls = count_max(calls, count_at(caller->children.items[i], GUARD_TRIED_ID));
  const Record *record = node_find_record(caller, target->site);
  const CallTarget *seen = record ? record_find_target(record, target->function->guid) : NULL;
  return count_min(count_subtract(hits, seen ? seen->count : 0),
                   count_subtract(calls, record ? record->count : 0));
}

void probe_profile_settle_guards(ProbeAttribution *attribution) {
  Attributor attributor = {.attribution = attribution, .profile = &attribution->profile};
  if (!attribution->has_guards)
    return;
  Nodes nodes = profile_nodes(&attributor.scratch, &attribution->profile);
  for (uint32_t i = 0; i < nodes.count; i++) {
    Node *target = nodes.items[i];
    uint64_t hits = target->parent ? unseen_hits(target) : 0;
    if (!hits)
      continue;
    add_call(&attributor, target->parent, target->site.id, target->function, hits);
    sort_targets(&attributor);
    add_count(&attributor, target, (Location){ENTRY_PROBE, 0}, hits);
    target->head = count_add(target->head, hits);
    target->inlined = true;
    target->attributes |= ATTRIBUTE_WAS_INLINED;
  }
  for (uint32_t i = 0; i < nodes.count; i++)
    for (Node *node = nodes.items[i];
         node->body.count && probe_id_is_guard(node->body.items[node->body.count - 1].at.id);)
      node->body.count--;
  arena_free(&attributor.scratch);
}

/* `zeros` is empty, and is left so. */
static void add_zeros(Profile *profile, Arena *scratch, Node *context, Visit visit, Node *zeros) {
  for (uint32_t number = visit.body->last_probe; number;) {
    const PlacedProbe *probe = &visit.table->probes.items[number - 1];
    Location at = {probe->id, probe->discriminator};
    number = probe->previous;
    if (probe_id_is_guard(probe->id))
      continue;
    if (visit.body->probe_count <= FEW_PROBES)
      node_record(&profile->arena, context, at);
    else if (!node_find_record(context, at))
      vec_push(scratch, &zeros->body, (Record){.at = at});
  }
  if (!zeros->body.count)
    return;
  node_normalize(scratch, zeros);
  node_add_samples(&profile->arena, context, zeros, 1, NULL);
  zeros->body.count = 0;
}

void probe_profile_add_zeros(ProbeAttribution *attribution) {
  Arena *arena = &attribution->arena;
  Map filled = {0};
  Node zeros = {0};
  for (uint32_t i = 0; i < attribution->visits.count; i++) {
    Visit visit = attribution->visits.items[i];
    Node *context = useful_contexts_heir(visit.context);
    if (visit.body->probe_count <= FEW_PROBES ||
        !map_slot(arena, &filled, key_extend(key_of(context), key_of(visit.body)))->number++)
      add_zeros(&attribution->profile, arena, context, visit, &zeros);
  }
  arena_free(arena);
  attribution->visits = (__typeof__(attribution->visits)){0};
}

void probe_profile_forget_steps(ProbeAttribution *attribution) {
  arena_free(&attribution->contexts.arena);
  attribution->contexts = (ContextBuilder){.context_count = attribution->contexts.context_count};
}
