#include "tools/profgen/attribute/probe_profile.h"

#include "support/count.h"
#include "tools/profgen/binary/body_names.h"

enum { ENTRY_PROBE = 1 };

/* A timer finds a block in proportion to its length. A point counts as this divided by the block's
 * bytes, which is its runs on an arbitrary scale. */
enum { POINT_WEIGHT = 256 };

typedef struct Attributor {
  ProbeAttribution *attribution;
  Profile *profile;
  ContextBuilder *contexts;
  /* The step at hand: */
  const Binary *binary;
  uint32_t stack;
  Address function;
  const ProbeBody *body; /* of the last probe, and its context */
  Node *context;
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
  if (callee) {
    CallTarget *target = record_target(&attributor->profile->arena, record, callee);
    target->count = count_add(target->count, count);
  }
}

/* A probe that the binary has and no sample ran is zero. One that optimisation removed is unknown.
 */
static void fill_with_zeros(Attributor *attributor, Node *context, const ProbeBody *body) {
  uint64_t key = key_extend(key_of(context), key_of(body));
  if (map_slot(&attributor->contexts->arena, &attributor->attribution->filled, key)->number++)
    return;
  for (uint32_t number = body->last_probe; number;) {
    const PlacedProbe *probe = &attributor->binary->probes.probes.items[number - 1];
    if (!probe_id_is_guard(probe->id))
      node_record(&attributor->profile->arena, context,
                  (Location){probe->id, probe->discriminator});
    number = probe->previous;
  }
}

static Node *context_for(Attributor *attributor, const PlacedProbe *probe, uint64_t count) {
  if (probe->body != attributor->body) {
    attributor->body = probe->body;
    attributor->context = context_builder_node(attributor->contexts, attributor->stack,
                                               attributor->function, probe->body);
    if (attributor->context)
      fill_with_zeros(attributor, attributor->context, probe->body);
  }
  if (!attributor->context)
    attributor->attribution->undescribed = count_add(attributor->attribution->undescribed, count);
  return attributor->context;
}

/* The counts wait in the target's context for probe_profile_settle_guards(). */
static void count_guard(Attributor *attributor, const PlacedProbe *probe, uint64_t count) {
  const ProbeBody *body = probe->body;
  if (!body->site || !body->descriptor)
    return;
  Node *caller = context_builder_node(attributor->contexts, attributor->stack, attributor->function,
                                      body->caller);
  if (!caller)
    return;
  Profile *profile = attributor->profile;
  Node *target =
      node_child(profile, caller, (Location){body->site, 0},
                 profile_symbol(profile, body->descriptor->guid, body->descriptor->name));
  target->checksum = body->descriptor->checksum;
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
  Node *caller = context_builder_node(attributor->contexts, attributor->stack, attributor->function,
                                      probe->body->caller);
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
  attributor->stack = step->stack;
  attributor->function = step->end - (place.address - place.function->start);
  attributor->body = NULL;
  if (step->kind == STEP_POINT)
    count_point(attributor, place, step->count);
  else if (step->start >= attributor->function && step->start <= step->end)
    count_range(attributor, place.address - (step->end - step->start), place.address, step->count);
  if (step->kind == STEP_BRANCH)
    count_call(attributor, place.address, step);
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
  for (uint32_t i = 0; i < steps->steps.count; i++) {
    Step *step = &steps->steps.items[i];
    if (step->count && (step->kind == STEP_POINT) == points) {
      attribute_step(&attributor, step);
      step->count = 0;
    }
  }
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
  Arena scratch = {0};
  Nodes nodes = profile_nodes(&scratch, &attribution->profile);
  for (uint32_t i = 0; i < nodes.count; i++) {
    Node *target = nodes.items[i];
    uint64_t hits = target->parent ? unseen_hits(target) : 0;
    if (!hits)
      continue;
    add_call(&attributor, target->parent, target->site.id, target->function, hits);
    add_count(&attributor, target, (Location){ENTRY_PROBE, 0}, hits);
    target->head = count_add(target->head, hits);
    target->inlined = true;
    target->attributes |= ATTRIBUTE_WAS_INLINED;
  }
  for (uint32_t i = 0; i < nodes.count; i++)
    for (Node *node = nodes.items[i];
         node->body.count && probe_id_is_guard(node->body.items[node->body.count - 1].at.id);)
      node->body.count--;
  arena_free(&scratch);
}

void probe_profile_forget_steps(ProbeAttribution *attribution) {
  arena_free(&attribution->contexts.arena);
  attribution->contexts = (ContextBuilder){.context_count = attribution->contexts.context_count};
  attribution->filled = (Map){0};
}
