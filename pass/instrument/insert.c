#include "pass/instrument/insert.h"

#include "pass/instrument/static_names.h"
#include "pass/instrument/units.h"
#include "pass/ir/descriptors.h"
#include "pass/ir/locations.h"
#include "pass/ir/probe.h"
#include "pass/session/bitcode_options.h"

/* With -gline-tables-only, clang leaves out linkage names, and every `begin` would share a GUID. */
static void ensure_linkage_name(LLVMValueRef function) {
  LLVMMetadataRef subprogram = LLVMGetSubprogram(function);
  Str symbol = ir_name(function);
  if (subprogram && !shim_linkage_name(subprogram).length &&
      !str_equal(symbol, ir_subprogram_name(subprogram)))
    shim_set_linkage_name(subprogram, str_to_shim(symbol));
}

/* A probe needs some location, or it would lose its inline stack. NULL without debug information.
 */
static LLVMMetadataRef location_for(LLVMValueRef function, LLVMValueRef instruction) {
  LLVMMetadataRef location = LLVMInstructionGetDebugLoc(instruction);
  LLVMMetadataRef subprogram = LLVMGetSubprogram(function);
  if (location || !subprogram)
    return location;
  return LLVMDIBuilderCreateDebugLocation(ir_context(function), 0, 0, subprogram, NULL);
}

/* Nothing may come between these and the return that follows them. */
static bool must_end_block(LLVMValueRef instruction) {
  return LLVMIsATerminatorInst(instruction) || ir_is_musttail_call(instruction) ||
         ir_is_intrinsic(instruction, "llvm.experimental.deoptimize");
}

static bool has_real_location(LLVMValueRef instruction) {
  return LLVMInstructionGetDebugLoc(instruction) && !LLVMIsAPHINode(instruction) &&
         !LLVMIsADbgInfoIntrinsic(instruction) && !ir_is_intrinsic(instruction, "llvm.lifetime.");
}

static void probe_block(LLVMBuilderRef builder, LLVMBasicBlockRef block, Guid guid, uint32_t id) {
  LLVMValueRef function = LLVMGetBasicBlockParent(block), place = LLVMGetFirstInstruction(block);
  while (!must_end_block(place) && !has_real_location(place))
    place = LLVMGetNextInstruction(place);
  LLVMMetadataRef location = location_for(function, place);
  if (location && shim_discriminator(location))
    location = shim_with_discriminator(location, 0);
  LLVMPositionBuilderBefore(builder, place);
  LLVMInstructionSetDebugLoc(ir_build_block_probe(builder, LLVMGetGlobalParent(function), guid, id),
                             location);
}

static void probe_calls(LLVMBasicBlockRef block, BlockProbes probes) {
  uint32_t id = probes.first_call_id;
  FOR_EACH_IN_BLOCK (call, block) {
    if (!ir_is_call(call) || id == probes.first_call_id + probes.call_count)
      continue;
    Probe probe = {id++, ir_direct_callee(call) ? PROBE_DIRECT_CALL : PROBE_INDIRECT_CALL, 1};
    LLVMMetadataRef location = location_for(LLVMGetBasicBlockParent(block), call);
    if (location) {
      uint32_t base = shim_call_probes_hold_base() ? shim_base_discriminator(location) : UINT32_MAX;
      uint32_t discriminator = discriminator_encode(probe, base);
      LLVMInstructionSetDebugLoc(call, shim_with_discriminator(location, discriminator));
    }
  }
}

static void probe_function(Arena *arena, const Session *session, LLVMBuilderRef builder,
                           LLVMValueRef function, Numbering numbering) {
  Str name = ir_profile_name(function);
  Guid guid = name_guid(name);
  const BlockProbes *probes = numbering.blocks;
  for (LLVMBasicBlockRef block = LLVMGetFirstBasicBlock(function); block;
       block = LLVMGetNextBasicBlock(block), probes++) {
    if (probes->id)
      probe_block(builder, block, guid, probes->id);
    probe_calls(block, *probes);
  }
  LLVMModuleRef module = LLVMGetGlobalParent(function);
  descriptors_add(module, (Descriptor){guid, numbering.checksum}, name);
  if (numbering.incomplete)
    session_warn(session,
                 arena_printf(arena,
                              "%.*s: '%.*s' has more than %d blocks and calls; the rest "
                              "of it has no probes and will have no profile",
                              STR_ARG(ir_source_file(module)), STR_ARG(name), MAX_CALL_PROBE_ID));
}

static bool is_line_based(Session *session) {
  Profile profile = {0};
  bool has_lines =
      session_peek(session, &(Selection){.kind_only = true}, &profile) && !profile.kind.probes;
  profile_free(&profile);
  return has_lines;
}

/* Does the part of -fdebug-info-for-profiling that a line-based profile needs. */
static void prepare_lines(const PassRun *run) {
  bool has_discriminators = locations_have_discriminators(run->module);
  FOR_EACH_DEFINITION (function, run->module) {
    ensure_linkage_name(function);
    if (!has_discriminators)
      shim_add_discriminators(run->analyses, function);
  }
}

/* Does the front end's part of the flags for either kind of profile, and returns whether the module
 * is to have probes. */
static bool stand_in_for_flags(const PassRun *run, Session *session) {
  bool wants_probes = !is_line_based(session);
  if (wants_probes) {
    locations_supply(run->module);
    locations_mark_front_end_calls(run->module);
  }
  if (session->options.values[OPTION_STATIC_NAMES].number == STATIC_NAMES_UNIQUE)
    static_names_make_unique(session);
  if (!wants_probes)
    prepare_lines(run);
  return wants_probes;
}

static void probe_module(Arena *arena, const PassRun *run, Session *session) {
  descriptors_start(run->module);
  ProbedFunctions functions = {0};
  VEC(Numbering) numberings = {0};
  FOR_EACH_DEFINITION (function, run->module) {
    IrCfg cfg = ir_cfg(arena, function);
    Numbering numbering = ir_number_probes(arena, &cfg);
    vec_push(arena, &numberings, numbering);
    vec_push(arena, &functions, (ProbedFunction){function, numbering.checksum});
    ensure_linkage_name(function);
  }
  if (!run->parameters)
    units_start(session, &functions);
  LLVMBuilderRef builder = LLVMCreateBuilderInContext(LLVMGetModuleContext(run->module));
  for (uint32_t i = 0; i < functions.count; i++)
    probe_function(arena, session, builder, functions.items[i].function, numberings.items[i]);
  LLVMDisposeBuilder(builder);
}

bool insert_probes(const PassRun *run) {
  Session *session = session_of(run);
  bitcode_options_name_source(run->module, &session->options);
  if (descriptors_exist(run->module))
    return false;
  Arena arena = {0};
  /* Named by the user, the pass does exactly what LLVM's does. */
  if (run->parameters || stand_in_for_flags(run, session))
    probe_module(&arena, run, session);
  arena_free(&arena);
  return true;
}

typedef struct Call {
  LLVMValueRef instruction;
  LLVMMetadataRef location;
} Call;

/* A call's probe would take the place of its discriminator, by which the profile knows it. */
static void probe_blocks_only(const PassRun *run) {
  Arena arena = {0};
  VEC(Call) calls = {0};
  FOR_EACH_DEFINITION (function, run->module)
    FOR_EACH_IN_FUNCTION (call, function)
      if (ir_is_call(call))
        vec_push(&arena, &calls, (Call){call, LLVMInstructionGetDebugLoc(call)});
  insert_probes(run);
  for (uint32_t i = 0; i < calls.count; i++)
    LLVMInstructionSetDebugLoc(calls.items[i].instruction, calls.items[i].location);
  arena_free(&arena);
}

bool insert_block_names(const PassRun *run) {
  if (descriptors_exist(run->module)) {
    shim_error(run->module, "it has probes already, so it is not as the front end made it; "
                            "compile with -Xclang -disable-llvm-passes");
    return false;
  }
  PassRun in_pipeline = *run;
  in_pipeline.parameters = NULL;
  insert_probes(&in_pipeline);
  if (!descriptors_exist(run->module))
    probe_blocks_only(run);
  /* What clang would add for LLVM's own loader, which otherwise passes over a function, and drops
   * the suffix of a static one. */
  FOR_EACH_DEFINITION (function, run->module) {
    ir_set_attribute(function, ATTR_USE_SAMPLE_PROFILE, true);
    ir_set_attribute_value(function, ATTR_SAMPLE_PROFILE_SUFFIX_ELISION_POLICY, "selected");
  }
  return true;
}
