#include "pass/lto/prelink.h"

#include "pass/ir/descriptors.h"
#include "pass/ir/probe.h"
#include "pass/ir/prof.h"
#include "pass/lto/imports.h"
#include "support/map.h"

void prelink_hold_back(const PassRun *run, uint64_t hot_count) {
  Pipeline *pipeline = run->pipeline;
  /* The native code of a fat object never sees a link. */
  pipeline->holding_back = phase_is_prelink(pipeline->phase) && !pipeline->fat;
  if (!pipeline->holding_back)
    return;
  bool user_decides = shim_option_is_set(host_name(LLVM_HOT_CALL_THRESHOLD));
  Arena arena = {0};
  FOR_EACH_DEFINITION (function, run->module)
    FOR_EACH_IN_FUNCTION (call, function) {
      if (!ir_is_call(call) || !prof_has_counts(call))
        continue;
      if (!user_decides && prof_call_count(&arena, call) >= hot_count)
        ir_set_call_attribute(call, ATTR_FUNCTION_INLINE_THRESHOLD, "0");
      if (ir_is_indirect_call(call))
        prof_save_value_profile(call);
    }
  arena_free(&arena);
}

static void release(const PassRun *run) {
  if (!run->pipeline->holding_back)
    return;
  run->pipeline->holding_back = false;
  Arena arena = {0};
  FOR_EACH_DEFINITION (function, run->module)
    FOR_EACH_IN_FUNCTION (call, function) {
      if (!ir_is_call(call))
        continue;
      ir_set_call_attribute(call, ATTR_FUNCTION_INLINE_THRESHOLD, NULL);
      prof_restore_value_profile(&arena, call);
    }
  arena_free(&arena);
}

static void attach_checksums(Arena *arena, LLVMValueRef function, const Map *checksums) {
  Map seen = {0};
  Descriptors used = {0};
  FOR_EACH_IN_FUNCTION (instruction, function) {
    if (!ir_is_block_probe(instruction))
      continue;
    Guid owner = ir_block_probe_owner(instruction);
    if (map_find(checksums, owner) && !map_slot(arena, &seen, owner)->number++)
      vec_push(arena, &used, (Descriptor){owner, map_number(checksums, owner)});
  }
  if (used.count)
    descriptors_attach(arena, function, &used);
}

/* What a back end could not tell for itself, once other modules' functions have joined these. */
static void prepare_for_thin_link(LLVMModuleRef module) {
  Arena arena = {0};
  Map checksums = {0};
  Descriptors all = descriptors_read(&arena, module);
  for (uint32_t i = 0; i < all.count; i++)
    map_slot(&arena, &checksums, all.items[i].function)->number = all.items[i].checksum;
  FOR_EACH_DEFINITION (function, module) {
    Arena scratch = {0};
    attach_checksums(&scratch, function, &checksums);
    arena_free(&scratch);
    if (LLVMGetLinkage(function) == LLVMAvailableExternallyLinkage)
      ir_set_mark(function, INLINE_ONLY_ATTRIBUTE, "");
  }
  imports_add_requests(module);
  arena_free(&arena);
}

void prelink_finish(const PassRun *run) {
  release(run);
  if (run->pipeline->phase == PHASE_THIN_PRELINK)
    prepare_for_thin_link(run->module);
  if (prof_summary_kind(run->module) == SUMMARY_SAMPLES)
    imports_hide_targets(run->module);
}
