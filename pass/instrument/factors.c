/* The afdo-factors pass. Unrolling, threading and inlining copy probes, and each copy would claim
 * the probe's whole count when the profile is next read. This divides each probe among its copies,
 * by the frequency of their blocks. As our last pass before a link, it also leaves the module ready
 * for that. */
#include "pass/instrument/units.h"
#include "pass/ir/descriptors.h"
#include "pass/ir/probe.h"
#include "pass/ir/prof.h"
#include "pass/lto/imports.h"
#include "pass/pipeline.h"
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
      ir_set_attribute(function, INLINE_ONLY_ATTRIBUTE, true);
  }
  imports_add_requests(module);
  arena_free(&arena);
}

bool pass_update_factors(const PassRun *run) {
  pipeline_release(run);
  if (run->pipeline->phase == PHASE_THIN_PRELINK)
    prepare_for_thin_link(run->module);
  bool before_link = phase_is_prelink(run->pipeline->phase);
  if (before_link)
    units_mark_code(run->module);
  if (before_link && prof_summary_kind(run->module) == SUMMARY_SAMPLES)
    imports_hide_targets(run->module);
  /* A build with neither a profile nor a later stage has no reader for the factors. */
  bool has_reader =
      before_link || run->parameters || prof_summary_kind(run->module) != SUMMARY_NONE;
  if (!has_reader || !descriptors_exist(run->module))
    return before_link;
  FOR_EACH_DEFINITION (function, run->module) {
    Arena scratch = {0};
    update_function(&scratch, run->analyses, function);
    arena_free(&scratch);
  }
  return true;
}
