#include "pass/instrument/factors.h"

#include "pass/ir/descriptors.h"
#include "pass/ir/probe.h"
#include "pass/ir/prof.h"
#include "support/map.h"

typedef struct Copy {
  LLVMValueRef instruction;
  struct Original *original;
  double frequency;
} Copy;

typedef struct Original {
  uint32_t copy_count;
  double frequency;
} Original;

static void update_function(Arena *arena, ShimAnalyses *analyses, LLVMValueRef function) {
  Map originals = {0};
  VEC(Copy) copies = {0};
  FOR_EACH_IN_FUNCTION (instruction, function) {
    Probe probe;
    if (!ir_read_probe(instruction, &probe))
      continue;
    uint64_t key = key_extend(ir_frame_key(LLVMInstructionGetDebugLoc(instruction)), probe.id);
    key = key_extend(key, probe.kind == PROBE_BLOCK ? ir_block_probe_owner(instruction) : 0);
    MapValue *slot = map_slot(arena, &originals, key);
    if (!slot->pointer)
      slot->pointer = NEW(arena, Original);
    Original *original = slot->pointer;
    original->copy_count++;
    vec_push(arena, &copies, (Copy){instruction, original, 1});
  }

  for (uint32_t i = 0; i < copies.count; i++) {
    Copy *copy = &copies.items[i];
    if (copy->original->copy_count > 1) /* most functions never need their frequencies */
      copy->frequency +=
          (double)shim_block_frequency(analyses, LLVMGetInstructionParent(copy->instruction));
    copy->original->frequency += copy->frequency;
  }
  for (uint32_t i = 0; i < copies.count; i++)
    ir_set_probe_factor(copies.items[i].instruction,
                        copies.items[i].frequency / copies.items[i].original->frequency);
}

bool factors_update(const PassRun *run) {
  /* A build with neither a profile nor a later stage has no reader for the factors. */
  bool has_reader = phase_is_prelink(run->pipeline->phase) || run->parameters ||
                    prof_summary_kind(run->module) != SUMMARY_NONE;
  if (!has_reader || !descriptors_exist(run->module))
    return false;
  FOR_EACH_DEFINITION (function, run->module) {
    Arena scratch = {0};
    update_function(&scratch, run->analyses, function);
    arena_free(&scratch);
  }
  return true;
}
