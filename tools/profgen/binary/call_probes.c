#include "tools/profgen/binary/call_probes.h"

#include "tools/profgen/binary/debug_info.h"
#include "tools/profgen/binary/instruction.h"
#include "tools/profgen/binary/line_rows.h"

typedef VEC(const ProbeBody *) Bodies;

typedef struct Recovery {
  Binary *binary;
  DebugInfo info;
  VEC(PlacedProbe) found;
  Map inlinees; /* Bodies, by caller and site */
  bool lacks_dwo;
} Recovery;

static void index_inlinees(Recovery *recovery) {
  Arena *arena = &recovery->info.arena;
  const ProbeTable *table = &recovery->binary->probes;
  Map seen = {0};
  for (uint32_t i = 0; i < table->probes.count; i++)
    for (const ProbeBody *body = table->probes.items[i].body;
         body->caller && !map_slot(arena, &seen, key_of(body))->number++; body = body->caller) {
      MapValue *slot =
          map_slot(arena, &recovery->inlinees, key_extend(key_of(body->caller), body->site));
      if (!slot->pointer)
        slot->pointer = NEW(arena, Bodies);
      vec_push(arena, (Bodies *)slot->pointer, body);
    }
}

/* An instruction, and one of the inlined calls that DWARF has around it. */
typedef struct Place {
  const Function *function;
  uint64_t address;
  uint32_t depth;
  InlinedCall call;
} Place;

/* A probe has the address of the instruction after it, which may be another inlinee's. */
static bool is_in_sibling(Recovery *recovery, const Place *place, uint64_t address) {
  InlinedCalls calls = debug_info_inlined_calls(&recovery->info, place->function->start, address);
  return place->depth < calls.count &&
         calls.items[place->depth].discriminator == place->call.discriminator &&
         calls.items[place->depth].identity != place->call.identity;
}

/* Of the inlinees of one site, that whose probe comes last before the place. Or NULL. */
static const ProbeBody *nearest_inlinee(Recovery *recovery, const Place *place,
                                        const ProbeBody *caller, uint32_t site) {
  const ProbeTable *table = &recovery->binary->probes;
  for (uint32_t i = probe_table_search(table, place->address + 1);
       i-- > 0 && table->by_address.items[i]->address >= place->function->start;) {
    const PlacedProbe *probe = table->by_address.items[i];
    const ProbeBody *body = probe->body;
    while (body && body->caller != caller)
      body = body->caller;
    if (body && body->site == site && !is_in_sibling(recovery, place, probe->address))
      return body;
  }
  return NULL;
}

/* A site has several inlinees after promotion. With line tables only, DWARF has their names as in
 * the source, which are all the same if the call is virtual. */
static const ProbeBody *find_inlinee(Recovery *recovery, const Place *place,
                                     const ProbeBody *caller, uint32_t site) {
  const Bodies *known = map_pointer(&recovery->inlinees, key_extend(key_of(caller), site));
  Guid function = name_guid(place->call.callee);
  for (uint32_t i = 0; known && i < known->count; i++)
    if (known->count == 1 || known->items[i]->function == function)
      return known->items[i];
  const ProbeBody *nearest = known ? nearest_inlinee(recovery, place, caller, site) : NULL;
  if (nearest)
    return nearest;
  Binary *binary = recovery->binary;
  ProbeBody *body = NEW(&binary->arena, ProbeBody);
  *body = (ProbeBody){.function = function,
                      .descriptor = probe_table_descriptor(&binary->probes, function),
                      .caller = caller,
                      .site = site};
  return body;
}

/* NULL if the inline stack is not known, or some call of it has no probe. */
static const ProbeBody *body_at(Recovery *recovery, const Function *function, uint64_t address) {
  Binary *binary = recovery->binary;
  const ProbeBody *body = probe_table_outer_body(&binary->probes, function->start, function->end);
  if (body && !debug_info_knows_inlined_calls(&recovery->info, function->start)) {
    recovery->lacks_dwo = true;
    return NULL;
  }
  InlinedCalls calls = debug_info_inlined_calls(&recovery->info, function->start, address);
  for (uint32_t i = 0; body && i < calls.count; i++) {
    Probe site;
    if (!discriminator_decode(calls.items[i].discriminator, &site))
      return NULL;
    if (site.id != FRONT_END_CALL_ID)
      body = find_inlinee(recovery, &(Place){function, address, i, calls.items[i]}, body, site.id);
  }
  return body;
}

static void visit_row(void *self, LineRow row) {
  Recovery *recovery = self;
  Probe probe;
  const Function *function = discriminator_decode(row.discriminator, &probe)
                                 ? binary_function_at(recovery->binary, row.start)
                                 : NULL;
  Instruction instruction;
  for (uint64_t at = row.start; function && at < row.end && at < function->end;
       at += instruction.length) {
    instruction = instruction_at(recovery->binary, at);
    bool leaves = !binary_is_within(recovery->binary, function, instruction.target);
    if (instruction.flow != FLOW_CALL && !(instruction.flow == FLOW_JUMP && leaves))
      continue;
    const ProbeBody *body = body_at(recovery, function, at);
    if (body && body->descriptor)
      ((ProbeDescriptor *)body->descriptor)->has_probes = true;
    if (body)
      vec_push(&recovery->info.arena, &recovery->found,
               (PlacedProbe){at, body, probe.id, 0, probe.kind, 0});
  }
}

bool call_probes_recover(Binary *binary, Error *error) {
  ProbeTable *table = &binary->probes;
  for (uint32_t i = 0; i < table->probes.count; i++)
    if (table->probes.items[i].kind != PROBE_BLOCK)
      return true;
  if (!table->probes.count)
    return true;
  if (!binary_file_with(binary, ".debug_info"))
    return binary->machine == EM_X86_64 ||
           fail(
               error,
               "%s: it has no line table, which alone names the calls on AArch64; build it without "
               "-g0, and name the unstripped file or its --debug-file",
               binary->path);
  Recovery recovery = {.binary = binary};
  bool opened = debug_info_open(&recovery.info, binary, error);
  if (opened) {
    index_inlinees(&recovery);
    line_rows_visit(recovery.info.line_tables, visit_row, &recovery);
  }
  for (uint32_t i = 0; i < recovery.found.count; i++)
    vec_push(&binary->arena, &table->probes, recovery.found.items[i]);
  probe_table_index(&binary->arena, table);
  debug_info_close(&recovery.info);
  return opened && (!recovery.lacks_dwo ||
                    fail(error,
                         "%s: some .dwo files of its split DWARF cannot be read; keep them where "
                         "they were compiled, or build without -gsplit-dwarf",
                         binary->path));
}
