#include "tools/profgen/attribute/call_sizes.h"

#include "profile/merge.h"
#include "profile/values.h"
#include "tools/profgen/binary/instruction.h"

/* A longer block would cost much time to decode. A rare size has under one part in so many. */
enum { FARTHEST_PROBE_BYTES = 1024, RARE_PARTS = 32 };

typedef struct Finding {
  ContextBuilder *contexts;
  uint32_t stack;
  Address function;
  const Step *step;
} Finding;

static void add_at(Finding finding, const ProbeBody *body, Location at) {
  Node *node = context_builder_find(finding.contexts, finding.stack, finding.function, body)->node;
  if (node)
    node_add_value(&finding.contexts->profile->arena, node,
                   (ValueCount){VALUE_SIZE, at, {finding.step->target}, finding.step->count});
}

/* Which call without a probe that at `call` is, from `start` on; 0 if a branch lies between. */
static uint32_t number_of_call(const Binary *binary, uint64_t start, uint64_t call) {
  uint32_t number = 1;
  for (Instruction instruction; start < call; start += instruction.length) {
    instruction = instruction_at(binary, start);
    if (instruction.flow != FLOW_ONWARD && instruction.flow != FLOW_CALL)
      return 0;
    number += instruction.flow == FLOW_CALL && !probe_table_call_at(&binary->probes, start);
  }
  return start == call ? number : 0;
}

/* Nothing tells which of the probes at one address came last, so each gets the size. */
static void add_after_probes(Finding finding, Place place) {
  const ProbeTable *table = &place.binary->probes;
  uint32_t end = probe_table_search(table, place.address + 1);
  uint64_t start = end ? table->by_address.items[end - 1]->address : 0;
  if (!end || start < place.function->start || place.address - start > FARTHEST_PROBE_BYTES)
    return;
  uint32_t number = number_of_call(place.binary, start, place.address);
  const PlacedProbe *call = probe_table_call_at(table, start);
  Arena scratch = {0};
  Map climbed = {0};
  for (uint32_t i = probe_table_search(table, start); number && i < end; i++) {
    const PlacedProbe *probe = table->by_address.items[i];
    if (call && probe != call)
      continue;
    if (!probe_id_is_guard(probe->id))
      add_at(finding, probe->body, (Location){probe->id, number});
    for (const ProbeBody *body = probe->body;
         body->site && !map_slot(&scratch, &climbed, key_of(body))->number++; body = body->caller)
      add_at(finding, body->caller, (Location){body->site, number});
  }
  arena_free(&scratch);
}

void call_sizes_add(ContextBuilder *contexts, uint32_t stack, Address function, const Step *step) {
  Finding finding = {contexts, stack, function, step};
  Place place = place_of(contexts->binaries, step->end);
  const PlacedProbe *own = probe_table_call_at(&place.binary->probes, place.address);
  if (own)
    add_at(finding, own->body, (Location){own->id, 0});
  else
    add_after_probes(finding, place);
}

void call_sizes_trim(Profile *profile) {
  Arena scratch = {0};
  Nodes nodes = profile_nodes(&scratch, profile);
  for (uint32_t n = 0; n < nodes.count; n++) {
    ValueSpan rest = node_values_of_kind(nodes.items[n], VALUE_SIZE);
    if (!rest.count)
      continue;
    for (ValueSpan site; (site = values_take_site(&rest)).count;) {
      uint64_t least = values_total(site) / RARE_PARTS;
      for (uint32_t i = 0; i < site.count; i++)
        if (site.items[i].count < least)
          ((ValueCount *)site.items)[i].value = OTHER_SIZES;
    }
    node_normalize(&profile->arena, nodes.items[n]);
  }
  arena_free(&scratch);
}
