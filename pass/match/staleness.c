#include "pass/match/staleness.h"

#include "pass/ir/descriptors.h"
#include "pass/ir/probe.h"
#include "pass/ir/rust_instance.h"
#include "profile/stale/coroutines.h"
#include "profile/stale/recovery.h"
#include "support/count.h"
#include "support/rust_name.h"

/* No function has this many blocks; a probe from elsewhere might claim it. */
enum { MOST_IDS = 1 << 20 };

static bool is_own(const Body *body, LLVMValueRef instruction) {
  LLVMMetadataRef location = ir_context_location(LLVMInstructionGetDebugLoc(instruction));
  return !(location && LLVMDILocationGetInlinedAt(location)) &&
         (!ir_is_block_probe(instruction) ||
          ir_block_probe_owner(instruction) == body->function.guid);
}

static void add_probe(Arena *arena, ModuleIndex *index, Body *body, uint32_t block,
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
        IS_CALL, block, {module_index_function_guid(index, callee), ir_profile_name(callee), 0}};
  if (!body->first_probe[block])
    body->first_probe[block] = probe.id;
}

static Body describe(Arena *arena, ModuleIndex *index, LLVMValueRef function, uint64_t checksum) {
  LLVMLinkage linkage = LLVMGetLinkage(function);
  Body body = {
      .function = {module_index_function_guid(index, function), ir_profile_name(function), 0},
      .checksum = checksum,
      .is_shared = linkage != LLVMExternalLinkage && !ir_is_local(function)};
  Arena scratch = {0};
  IrCfg cfg = ir_cfg(&scratch, function);
  body.first_probe = NEW_ARRAY(arena, uint32_t, cfg.graph.node_count);
  Edges edges = {0};
  for (uint32_t block = 0; block < cfg.graph.node_count; block++) {
    FOR_EACH_IN_BLOCK (instruction, cfg.blocks[block])
      add_probe(arena, index, &body, block, instruction);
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

/* One for each definition whose checksum is known. In a module without probes, each has only its
 * name. */
static Bodies describe_bodies(Arena *arena, ModuleIndex *index) {
  Bodies bodies = {0};
  for (uint32_t i = 0; i < index->definitions.count; i++) {
    LLVMValueRef function = index->definitions.items[i];
    Guid guid = module_index_function_guid(index, function);
    uint64_t checksum = map_number(&index->checksums, guid);
    if (map_pointer(&index->definition_by_guid, guid) != function)
      continue;
    if (checksum)
      vec_push(arena, &bodies, describe(arena, index, function, checksum));
    else if (!index->checksums.count)
      vec_push(arena, &bodies, (Body){.function = {guid, ir_profile_name(function), 0}});
  }
  return bodies;
}

static RustFunctions list_rust_functions(Arena *arena, ModuleIndex *index) {
  RustFunctions functions = {0};
  for (LLVMValueRef function = LLVMGetFirstFunction(index->module); function;
       function = LLVMGetNextFunction(function)) {
    Str name = ir_profile_name(function);
    if (!rust_name_is_mangled(name))
      continue;
    Guid guid = module_index_function_guid(index, function);
    vec_push(arena, &functions,
             (RustFunction){{guid, name, 0},
                            ir_rust_instance(function),
                            map_number(&index->checksums, guid),
                            !LLVMIsDeclaration(function)});
  }
  return functions;
}

/* For the link too: samples that do not fit the function are a namesake's, and so neither stale nor
 * lost. */
static const char OTHER_PROGRAM[] = "afdo-other-program";

bool staleness_read_profile(ModuleIndex *index, const Session *session, Source source,
                            Error *error) {
  Arena scratch = {0};
  Recovery recovery = {.path = session->path,
                       .file = &session->file,
                       .selection = &index->selection,
                       .edits = &index->edits,
                       .source = source};
  if (!index->already_annotated && session->options.values[OPTION_STALE].number == STALE_MATCH) {
    recovery.bodies = describe_bodies(&scratch, index);
    recovery.rust = list_rust_functions(&scratch, index);
  }
  bool read = recover_profile(&recovery, &index->profile, error);
  arena_free(&scratch);
  for (uint32_t i = 0; recovery.is_foreign && i < index->definitions.count; i++)
    ir_set_mark(index->definitions.items[i], OTHER_PROGRAM, "");
  coroutine_join_parts(&index->profile);
  return read;
}

Staleness staleness_of(ModuleIndex *index, LLVMValueRef function) {
  Guid guid = module_index_function_guid(index, function);
  Staleness found = {.rename = edits_find_rename(&index->edits, guid),
                     .match = edits_find_match(&index->edits, guid)};
  SampleTally tally = contexts_tally(&index->contexts, guid);
  SampleFates *fates = &found.samples;
  if (!ir_has_mark(function, OTHER_PROGRAM)) {
    found.has_misfit = contexts_stale_checksum(&index->contexts, guid, &found.lost_checksum);
    fates->lost = tally.stale;
  }
  for (const Match *match = found.match; match; match = match->next) {
    fates->recovered = count_add(fates->recovered, match->placed_samples);
    fates->lost = count_add(fates->lost, count_subtract(match->samples, match->placed_samples));
  }
  fates->recovered = found.rename ? tally.fitting : count_min(fates->recovered, tally.fitting);
  fates->applied = tally.fitting - fates->recovered;
  return found;
}

static bool has_subprograms(const ModuleIndex *index) {
  for (uint32_t i = 0; i < index->definitions.count; i++)
    if (LLVMGetSubprogram(index->definitions.items[i]))
      return true;
  return false;
}

static const char *wrong_kind(const ModuleIndex *index) {
  bool has_probes = descriptors_exist(index->module);
  if (index->profile.kind.probes && !has_probes)
    return "was compiled without the plugin, so it has no probes and its profile is not used; give "
           "the plugin to the compile too";
  if (!has_subprograms(index))
    return "has no debug information, so its calls cannot be matched to the profile; add "
           "-gline-tables-only";
  if (!index->profile.kind.probes && has_probes)
    return "was compiled for a probe-based profile, and this one is line-based, so it fits only "
           "roughly; give the profile to the compile";
  return NULL;
}

/* Lost samples matter if they would have made a function hot, and are most of what it had. */
static const char *lost_functions(ModuleIndex *index) {
  uint32_t count = 0;
  uint64_t most = 0;
  double lost = 0;
  Str worst = {0};
  for (uint32_t i = 0; i < index->definitions.count; i++) {
    LLVMValueRef function = index->definitions.items[i];
    Staleness found = staleness_of(index, function);
    SampleFates fates = found.samples;
    if (fates.lost < summary_hot_count(&index->profile.summary) ||
        fates.lost / 2 <= fates.applied / 2 + fates.recovered / 2 ||
        (found.match && match_is_small_edit(found.match)))
      continue;
    count++;
    lost += (double)fates.lost;
    worst = fates.lost > most ? ir_profile_name(function) : worst;
    most = fates.lost > most ? fates.lost : most;
  }
  if (!count)
    return NULL;
  const char *others = count > 1 ? arena_printf(&index->arena, " and %u more", count - 1) : "";
  double total = (double)index->profile.summary.total_count;
  return arena_printf(
      &index->arena,
      "has hot code that has changed too much for its profile: '%.*s'%s, with %.3g%% "
      "of all samples; record the profile again",
      STR_ARG(worst), others, lost < total ? 100 * lost / total : 100);
}

void staleness_warn(ModuleIndex *index, const Session *session) {
  if (index->already_annotated || !index->profile.roots.count)
    return;
  const char *fault = wrong_kind(index);
  fault = fault ? fault : lost_functions(index);
  if (fault)
    session_warn(session, arena_printf(&index->arena, "%.*s %s",
                                       STR_ARG(ir_source_file(index->module)), fault));
}
