#include "pass/match/staleness.h"

#include "pass/ir/descriptors.h"
#include "pass/ir/probe.h"
#include "pass/match/inline_stack.h"

/* No function has this many blocks; a probe from elsewhere might claim it. */
enum { MOST_IDS = 1 << 20 };

static bool is_own(const Body *body, LLVMValueRef instruction) {
  LLVMMetadataRef location = ir_context_location(LLVMInstructionGetDebugLoc(instruction));
  return !(location && LLVMDILocationGetInlinedAt(location)) &&
         (!ir_is_block_probe(instruction) ||
          ir_block_probe_owner(instruction) == body->function.guid);
}

static void add_probe(Arena *arena, Loader *loader, Body *body, uint32_t block,
                      LLVMValueRef instruction) {
  Probe probe;
  if (!ir_read_probe(instruction, &probe) || !probe.id || probe.id >= MOST_IDS ||
      !is_own(body, instruction))
    return;
  while (body->probes.count <= probe.id)
    vec_push(arena, &body->probes, (BodyProbe){0});
  BodyProbe *described = &body->probes.items[probe.id];
  if (described->kind != IS_ABSENT)
    return;
  *described = (BodyProbe){probe.kind == PROBE_BLOCK ? IS_BLOCK : IS_INDIRECT_CALL, block, {0}};
  LLVMValueRef callee = probe.kind == PROBE_BLOCK ? NULL : ir_direct_callee(instruction);
  if (callee)
    *described = (BodyProbe){
        IS_CALL, block, {module_index_function_guid(loader, callee), ir_profile_name(callee), 0}};
  if (!body->first_probe[block])
    body->first_probe[block] = probe.id;
}

static Body describe(Arena *arena, Loader *loader, LLVMValueRef function, uint64_t checksum) {
  LLVMLinkage linkage = LLVMGetLinkage(function);
  Body body = {
      .function = {module_index_function_guid(loader, function), ir_profile_name(function), 0},
      .checksum = checksum,
      .is_shared = linkage != LLVMExternalLinkage && !ir_is_local(function)};
  Arena scratch = {0};
  IrCfg cfg = ir_cfg(&scratch, function);
  body.first_probe = NEW_ARRAY(arena, uint32_t, cfg.graph.node_count);
  Edges edges = {0};
  for (uint32_t block = 0; block < cfg.graph.node_count; block++) {
    FOR_EACH_IN_BLOCK (instruction, cfg.blocks[block])
      add_probe(arena, loader, &body, block, instruction);
    bool is_invoke = LLVMIsAInvokeInst(LLVMGetBasicBlockTerminator(cfg.blocks[block]));
    uint32_t first = cfg.graph.first[block];
    for (uint32_t e = first; e < (is_invoke ? first + 1 : cfg.graph.first[block + 1]); e++)
      vec_push(&scratch, &edges, cfg.graph.edges[e]);
  }
  body.cfg = graph_build(arena, cfg.graph.node_count, &edges);
  body.reversed = graph_reverse(arena, &body.cfg);
  arena_free(&scratch);
  return body;
}

Bodies describe_bodies(Arena *arena, Loader *loader) {
  Bodies bodies = {0};
  for (uint32_t i = 0; i < loader->definitions.count; i++) {
    LLVMValueRef function = loader->definitions.items[i];
    Guid guid = module_index_function_guid(loader, function);
    uint64_t checksum = map_number(&loader->checksums, guid);
    if (map_pointer(&loader->definition_by_guid, guid) != function)
      continue;
    if (checksum)
      vec_push(arena, &bodies, describe(arena, loader, function, checksum));
    else if (!loader->checksums.count)
      vec_push(arena, &bodies, (Body){.function = {guid, ir_profile_name(function), 0}});
  }
  return bodies;
}
