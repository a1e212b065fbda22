#include "tools/profgen/call_probes.h"

#include "tools/profgen/debug_info.h"
#include "tools/profgen/instruction.h"
#include "tools/profgen/line_rows.h"

typedef struct Recovery {
  Binary *binary;
  DebugInfo info;
  VEC(PlacedProbe) found;
} Recovery;

static const ProbeBody *new_body(Binary *binary, Guid function, const ProbeBody *caller,
                                 uint32_t site) {
  ProbeBody *body = NEW(&binary->arena, ProbeBody);
  *body =
      (ProbeBody){function, probe_table_descriptor(&binary->probes, function), caller, site, 0, 0};
  return body;
}

/* NULL if some call of the inline stack has no probe. */
static const ProbeBody *body_at(Recovery *recovery, const Function *function, uint64_t address) {
  Binary *binary = recovery->binary;
  const ProbeBody *body = probe_table_outer_body(&binary->probes, function->start, function->end);
  InlinedCalls calls = debug_info_inlined_calls(&recovery->info, function->start, address);
  for (uint32_t i = 0; body && i < calls.count; i++) {
    Probe site;
    body = discriminator_decode(calls.items[i].discriminator, &site)
               ? new_body(binary, name_guid(calls.items[i].callee), body, site.id)
               : NULL;
  }
  return body;
}

static void visit_row(void *self, uint64_t start, uint64_t end, uint32_t discriminator) {
  Recovery *recovery = self;
  Probe probe;
  const Function *function = discriminator_decode(discriminator, &probe)
                                 ? binary_function_at(recovery->binary, start)
                                 : NULL;
  Instruction instruction;
  for (uint64_t at = start; function && at < end && at < function->end; at += instruction.length) {
    instruction = instruction_at(recovery->binary, at);
    bool leaves = instruction.target < function->start || instruction.target >= function->end;
    if (instruction.flow != FLOW_CALL && !(instruction.flow == FLOW_JUMP && leaves))
      continue;
    const ProbeBody *body = body_at(recovery, function, at);
    if (body)
      vec_push(&recovery->info.arena, &recovery->found,
               (PlacedProbe){at, body, probe.id, 0, probe.kind});
  }
}

void recover_call_probes(Binary *binary) {
  ProbeTable *table = &binary->probes;
  for (uint32_t i = 0; i < table->probes.count; i++)
    if (table->probes.items[i].kind != PROBE_BLOCK)
      return;
  Recovery recovery = {.binary = binary};
  Error ignored;
  if (table->probes.count && debug_info_open(&recovery.info, binary, &ignored))
    line_rows_visit(binary_section(binary, ".debug_line"), visit_row, &recovery);
  for (uint32_t i = 0; i < recovery.found.count; i++)
    vec_push(&binary->arena, &table->probes, recovery.found.items[i]);
  probe_table_index(&binary->arena, table);
  debug_info_close(&recovery.info);
}
