/* LLVM merges equal instructions from several blocks into one, in IR and again in the back end, and
 * takes no notice of their locations. But a location is all that tells one inlined copy of a probe
 * from another, and one call site from another. A merged probe counts for a context that does not
 * exist, and a merged call cuts its callee off from its callers.
 *
 * So such twins are made to differ, by the afdo-nomerge pass and, for the back end, by afdo-tag.
 * Cold code is left to be merged, as it has no samples to lose. */
#include "pass/instrument/merging.h"

#include "pass/instrument/pruning.h"
#include "pass/instrument/switch_tables.h"
#include "pass/ir/descriptors.h"
#include "pass/ir/probe.h"
#include "pass/ir/prof.h"
#include "support/map.h"

/* Instructions that LLVM may take for equal. */
typedef struct Twins {
  Map numbers; /* of the places that they stand for, from 1 */
} Twins;

typedef struct Twin {
  LLVMValueRef instruction;
  const Twins *group;
  uint32_t number;
} Twin;

typedef VEC(Twin) TwinList;

/* In the back end, any two calls through a register can be equal. */
static uint64_t appearance(LLVMValueRef instruction, Probe probe) {
  if (probe.kind == PROBE_BLOCK)
    return key_extend(ir_block_probe_owner(instruction), probe.id);
  return ir_is_indirect_call(instruction) ? 1 : key_of(LLVMGetCalledValue(instruction));
}

static TwinList find_twins(Arena *arena, LLVMValueRef function) {
  Map groups = {0};
  TwinList all = {0}, twins = {0};
  FOR_EACH_IN_FUNCTION (instruction, function) {
    Probe probe;
    if (!ir_read_probe(instruction, &probe))
      continue;
    MapValue *slot = map_slot(arena, &groups, appearance(instruction, probe));
    if (!slot->pointer)
      slot->pointer = NEW(arena, Twins);
    Twins *group = slot->pointer;
    uint64_t place = key_extend(ir_frame_key(LLVMInstructionGetDebugLoc(instruction)), probe.id);
    MapValue *number = map_slot(arena, &group->numbers, place);
    if (!number->number)
      number->number = group->numbers.count;
    vec_push(arena, &all, (Twin){instruction, group, (uint32_t)number->number});
  }
  for (uint32_t i = 0; i < all.count; i++)
    if (all.items[i].group->numbers.count > 1)
      vec_push(arena, &twins, all.items[i]);
  return twins;
}

static bool may_be_sampled(Arena *arena, LLVMValueRef function) {
  uint64_t entries;
  KeptProbes kept;
  return pruning_kept_probes(function, &kept) && kept != PROBES_NONE &&
         !ir_has_mark(function, UNSEEN_ATTRIBUTE) &&
         (!prof_entry_count(arena, function, &entries) || entries);
}

/* Those that run without an exception, but for the cases of a lookup table, which must merge. */
static Map find_guarded_blocks(Arena *arena, LLVMValueRef function) {
  Map guarded = {0};
  VEC(LLVMBasicBlockRef) reached = {0};
  vec_push(arena, &reached, LLVMGetEntryBasicBlock(function));
  map_slot(arena, &guarded, key_of(reached.items[0]))->number = 1;
  for (uint32_t i = 0; i < reached.count; i++) {
    LLVMValueRef last = LLVMGetBasicBlockTerminator(reached.items[i]);
    for (unsigned k = 0; k < (LLVMIsAInvokeInst(last) ? 1 : LLVMGetNumSuccessors(last)); k++)
      if (!map_slot(arena, &guarded, key_of(LLVMGetSuccessor(last, k)))->number++)
        vec_push(arena, &reached, LLVMGetSuccessor(last, k));
  }
  KeptProbes kept;
  if (!pruning_kept_probes(function, &kept) || kept == PROBES_ALL)
    return guarded;
  for (uint32_t i = 0; i < reached.count; i++) {
    SwitchTable table = switch_table_find(arena, reached.items[i]);
    for (uint32_t k = 0; k < table.arms.count; k++)
      map_slot(arena, &guarded, key_of(table.arms.items[k]))->number = 0;
  }
  return guarded;
}

static bool is_cold(Arena *arena, LLVMValueRef instruction, bool has_profile) {
  if (LLVMIsAUnreachableInst(LLVMGetBasicBlockTerminator(LLVMGetInstructionParent(instruction))))
    return true;
  LLVMValueRef callee = ir_is_call(instruction) ? ir_direct_callee(instruction) : NULL;
  return callee &&
         (ir_has_attribute(callee, ATTR_COLD) || ir_has_attribute(callee, ATTR_NORETURN) ||
          (has_profile && prof_call_count(arena, instruction) <= 1));
}

bool merging_forbid(const FunctionRun *run) {
  Arena arena = {0};
  TwinList twins = {0};
  if (may_be_sampled(&arena, run->function))
    twins = find_twins(&arena, run->function);
  Map guarded = twins.count ? find_guarded_blocks(&arena, run->function) : (Map){0};
  uint64_t entries;
  bool has_profile = prof_entry_count(&arena, run->function, &entries);
  for (uint32_t i = 0; i < twins.count; i++) {
    LLVMValueRef twin = twins.items[i].instruction;
    if (map_number(&guarded, key_of(LLVMGetInstructionParent(twin))) &&
        !is_cold(&arena, twin, has_profile))
      ir_add_call_attribute(twin, ATTR_NOMERGE);
  }
  arena_free(&arena);
  return false; /* nothing that an analysis looks at */
}

/* The back end honours nomerge on a call, but not on a probe. The tags come off again in the
 * printer, which is ours only for these targets. */
bool merging_tag_probes(const PassRun *run) {
  Str triple = ir_triple(run->module);
  if (!descriptors_exist(run->module) ||
      !(str_starts_with(triple, "x86_64") || str_starts_with(triple, "aarch64-")))
    return false;
  FOR_EACH_DEFINITION (function, run->module) {
    Arena arena = {0};
    TwinList twins =
        may_be_sampled(&arena, function) ? find_twins(&arena, function) : (TwinList){0};
    for (uint32_t i = 0; i < twins.count; i++) {
      Twin twin = twins.items[i];
      if (ir_is_block_probe(twin.instruction) &&
          ir_call_has_attribute(twin.instruction, ATTR_NOMERGE))
        ir_tag_block_probe(twin.instruction, twin.number);
    }
    arena_free(&arena);
  }
  return false; /* likewise */
}
