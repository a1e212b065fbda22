#include "pass/transform/vtable_guard.h"

#include "pass/ir/probe.h"
#include "pass/ir/prof.h"
#include "support/count.h"

#include <llvm-c/Target.h>

const Transformation vtable_guard_transformation = {
    .action = {"vtable-guard", "compared in", false}};

/* A guard on the table saves its hits one instruction, and costs its misses three. */
enum { MIN_PERCENT = 75 };

typedef struct Slot {
  LLVMValueRef table;
  uint64_t offset;
  unsigned count; /* of all that were found */
} Slot;

static uint64_t offset_in(LLVMTargetDataRef layout, LLVMValueRef aggregate, unsigned index) {
  LLVMTypeRef type = LLVMTypeOf(aggregate);
  return LLVMIsAConstantStruct(aggregate)
             ? LLVMOffsetOfElement(layout, type, index)
             : index * LLVMABISizeOfType(layout, LLVMGetElementType(type));
}

/* Goes outwards from a constant, which has the target at `offset`. */
static void find_slots(LLVMTargetDataRef layout, LLVMValueRef constant, uint64_t offset,
                       Slot *slot) {
  for (LLVMUseRef use = LLVMGetFirstUse(constant); use && slot->count < 2;
       use = LLVMGetNextUse(use)) {
    LLVMValueRef user = LLVMGetUser(use);
    if (LLVMIsAGlobalVariable(user))
      *slot = (Slot){user, offset, slot->count + 1};
    if (LLVMIsAGlobalAlias(user) && shim_certain_aliasee(user)) /* as of a destructor */
      find_slots(layout, user, offset, slot);
    if (!LLVMIsAConstantStruct(user) && !LLVMIsAConstantArray(user))
      continue;
    unsigned index = 0;
    while (LLVMGetOperandUse(user, index) != use)
      index++;
    find_slots(layout, user, offset + offset_in(layout, user, index), slot);
  }
}

static bool is_plain_load(LLVMValueRef value) {
  return LLVMIsALoadInst(value) && !LLVMGetVolatile(value) &&
         LLVMGetOrdering(value) == LLVMAtomicOrderingNotAtomic;
}

/* The load must have no other use, and nothing after it may change what it would read. */
static bool can_sink(LLVMValueRef load, LLVMValueRef guard) {
  unsigned uses = 0;
  for (LLVMUseRef use = LLVMGetFirstUse(load); use; use = LLVMGetNextUse(use))
    uses++;
  if (uses != 2 || LLVMGetInstructionParent(load) != LLVMGetInstructionParent(guard))
    return false;
  for (LLVMValueRef next = load; next != guard; next = LLVMGetNextInstruction(next))
    if (!is_plain_load(next) && ir_instruction_size(next) && !shim_can_speculate(next))
      return false;
  return true;
}

static void move_to_end(LLVMBuilderRef builder, LLVMValueRef instruction) {
  LLVMMetadataRef location = LLVMInstructionGetDebugLoc(instruction);
  LLVMInstructionRemoveFromParent(instruction);
  LLVMInsertIntoBuilder(builder, instruction);
  LLVMInstructionSetDebugLoc(instruction, location);
}

static LLVMValueRef build_test(LLVMBuilderRef builder, VtableTest test, LLVMValueRef guard) {
  ir_keep_address_unique(test.table);
  LLVMSetCurrentDebugLocation2(builder, LLVMInstructionGetDebugLoc(guard));
  return LLVMBuildICmp(builder, LLVMIntEQ, test.pointer, test.address_point, "");
}

static void insert_guard(Arena *arena, LLVMValueRef guard, LLVMValueRef load, VtableTest test,
                         uint64_t misses) {
  LLVMContextRef context = ir_context(guard);
  LLVMBasicBlockRef head = LLVMGetInstructionParent(guard), direct = LLVMGetSuccessor(guard, 0);
  LLVMBasicBlockRef by_target =
      LLVMInsertBasicBlockInContext(context, LLVMGetSuccessor(guard, 1), "");
  LLVMBuilderRef builder = LLVMCreateBuilderInContext(context);
  LLVMPositionBuilderAtEnd(builder, by_target);
  move_to_end(builder, load);
  move_to_end(builder, LLVMGetCondition(guard));
  move_to_end(builder, guard);
  LLVMPositionBuilderAtEnd(builder, head);
  LLVMValueRef is_known = build_test(builder, test, guard);
  prof_copy_counts(LLVMBuildCondBr(builder, is_known, direct, by_target), guard);
  const uint64_t counts[] = {1, misses + 1};
  prof_set_counts(guard, prof_branch_weights(arena, context, counts, COUNT_OF(counts)));
  LLVMDisposeBuilder(builder);
}

VtableTest vtable_guard_find_test(LLVMValueRef indirect, LLVMValueRef target) {
  LLVMValueRef load = LLVMGetCalledValue(indirect);
  if (!is_plain_load(load))
    return (VtableTest){0};
  int64_t into;
  LLVMValueRef pointer = shim_pointer_base(load, &into);
  Slot slot = {0};
  find_slots(LLVMGetModuleDataLayout(LLVMGetGlobalParent(target)), target, 0, &slot);
  if (slot.count != 1 || !shim_is_fixed_table(slot.table) || !LLVMIsALoadInst(pointer) ||
      LLVMTypeOf(pointer) != LLVMTypeOf(slot.table) || into < 0 || (uint64_t)into > slot.offset)
    return (VtableTest){0};
  LLVMContextRef context = ir_context(load);
  LLVMValueRef start =
      LLVMConstInt(LLVMInt64TypeInContext(context), slot.offset - (uint64_t)into, false);
  return (VtableTest){slot.table, pointer,
                      LLVMConstInBoundsGEP2(LLVMInt8TypeInContext(context), slot.table, &start, 1)};
}

static LLVMValueRef guard_of(LLVMValueRef direct) {
  return LLVMGetUser(LLVMGetFirstUse(LLVMBasicBlockAsValue(LLVMGetInstructionParent(direct))));
}

bool vtable_guard_pays(const Transform *transform, Guard guard) {
  return transform_is_enabled(transform->settings, &vtable_guard_transformation) &&
         guard.hits >= count_scale(guard.hits + guard.misses, MIN_PERCENT, 100);
}

/* It is part of a promotion, so `stop-after` has counted it. */
static void report(Transform *transform, VtableTest test, Guard guard, bool done,
                   const char *reason, const char *text) {
  log_report(transform->log, transform->function,
             &(Decision){.action = &vtable_guard_transformation.action,
                         .subject = ir_name(test.table),
                         .location = LLVMInstructionGetDebugLoc(guard.indirect),
                         .count = guard.hits,
                         .done = done,
                         .reason = reason,
                         .text = text,
                         .figures = {{"total", FIGURE_COUNT, .count = guard.hits + guard.misses}}});
}

bool vtable_guard_precede(Transform *transform, VtableTest test, Guard guard) {
  LLVMValueRef load = LLVMGetCalledValue(guard.indirect), branch = guard_of(guard.direct);
  if (LLVMGetSuccessor(branch, 1) != LLVMGetInstructionParent(guard.indirect) ||
      !can_sink(load, branch)) {
    report(transform, test, guard, false, "load-needed", "the target must be loaded anyway");
    return false;
  }
  insert_guard(transform->arena, branch, load, test, guard.misses);
  report(transform, test, guard, true, "dominant", "most calls go to its target");
  return true;
}

void vtable_guard_replace(Transform *transform, VtableTest test, Guard guard) {
  LLVMValueRef branch = guard_of(guard.direct), by_target = LLVMGetCondition(branch);
  LLVMBuilderRef builder = LLVMCreateBuilderInContext(ir_context(branch));
  LLVMPositionBuilderBefore(builder, branch);
  LLVMSetCondition(branch, build_test(builder, test, branch));
  LLVMInstructionEraseFromParent(by_target);
  LLVMDisposeBuilder(builder);
  report(transform, test, guard, true, "foldable", "a linker may fold the target with another");
}
