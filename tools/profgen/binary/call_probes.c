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
  InlinedCall call;
} Place;

/* A probe has the address of the next instruction, which may belong to a caller or to another
 * inlinee. So this is the body with the most probes in the call's code, or else the one with the
 * last probe before the place, or NULL. */
static const ProbeBody *choose_by_probes(Recovery *recovery, const Place *place,
                                         const ProbeBody *caller, Bodies bodies) {
  const ProbeTable *table = &recovery->binary->probes;
  Arena scratch = {0};
  uint32_t *votes = NEW_ARRAY(&scratch, uint32_t, bodies.count), most = 0;
  const ProbeBody *best = NULL;
  for (uint32_t i = probe_table_search(table, place->function->start),
                end = probe_table_search(table, place->function->end);
       i < end; i++) {
    const PlacedProbe *probe = table->by_address.items[i];
    const ProbeBody *body = probe->body;
    while (body && body->caller != caller)
      body = body->caller;
    for (uint32_t b = 0; body && b < bodies.count; b++) {
      if (bodies.items[b] != body)
        continue;
      votes[b] += debug_info_call_covers(place->call, probe->address);
      if (votes[b] > most || (!most && probe->address <= place->address)) {
        best = body;
        most = votes[b];
      }
    }
  }
  arena_free(&scratch);
  return best;
}

/* With line tables only, DWARF has an inlinee's name as in the source. That is a part of the name
 * in its descriptor, unless it is an operator or has template arguments. */
static Bodies namesakes_among(Recovery *recovery, const Bodies *known, Str name) {
  Bodies found = {0};
  const char *part = arena_string(&recovery->info.arena, name.data, name.length);
  for (uint32_t i = 0; i < known->count; i++)
    if (known->items[i]->descriptor && str_contains(known->items[i]->descriptor->name, part))
      vec_push(&recovery->info.arena, &found, known->items[i]);
  return found.count ? found : *known;
}

/* A site has several inlinees only after promotion. If it is a virtual call, they have one name. */
static const ProbeBody *find_inlinee(Recovery *recovery, const Place *place,
                                     const ProbeBody *caller, uint32_t site) {
  const Bodies *known = map_pointer(&recovery->inlinees, key_extend(key_of(caller), site));
  if (known) {
    Bodies bodies =
        known->count == 1 ? *known : namesakes_among(recovery, known, place->call.callee);
    const ProbeBody *chosen =
        bodies.count == 1 ? bodies.items[0] : choose_by_probes(recovery, place, caller, bodies);
    if (chosen)
      return chosen;
  }
  Guid function = name_guid(place->call.callee);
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
      body = find_inlinee(recovery, &(Place){function, address, calls.items[i]}, body, site.id);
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
