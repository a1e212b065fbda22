/* The vectoriser's own test cannot be asked: it wants the selects that the probes prevent. This one
 * takes a loop with its branches still in place. The cheap questions come first. */
#include "pass/instrument/vector_loops.h"

#include "pass/ir/probe.h"
#include "support/map.h"

#define FOR_EACH_IN_LOOP(instruction, loop)                                                        \
  for (size_t index = 0; index < (loop)->block_count; index++)                                     \
    FOR_EACH_IN_BLOCK (instruction, (loop)->blocks[index])

static bool has_vector_form(const ShimLoop *loop, LLVMValueRef instruction) {
  switch (LLVMGetInstructionOpcode(instruction)) {
  case LLVMCall:
    return !ir_instruction_size(instruction) || shim_loop_can_widen_call(loop, instruction);
  case LLVMLoad:
  case LLVMStore:
    return !LLVMGetVolatile(instruction) &&
           LLVMGetOrdering(instruction) == LLVMAtomicOrderingNotAtomic;
  case LLVMInvoke:
  case LLVMCallBr:
  case LLVMIndirectBr:
  case LLVMAtomicRMW:
  case LLVMAtomicCmpXchg:
  case LLVMFence:
    return false;
  default:
    return LLVMGetTypeKind(LLVMTypeOf(instruction)) != LLVMVectorTypeKind;
  }
}

/* Whether a reduction may pass through the instruction: a sum, a product, a minimum and so on. */
static bool can_reduce(const ShimLoop *loop, LLVMValueRef instruction) {
  switch (LLVMGetInstructionOpcode(instruction)) {
  case LLVMFAdd:
  case LLVMFSub:
  case LLVMFMul:
  case LLVMFCmp:
    /* AArch64 can add a vector's elements in their order. */
    return (LLVMGetFastMathFlags(instruction) & (LLVMFastMathAllowReassoc | LLVMFastMathNoNaNs)) ||
           shim_loop_demands_vectors(loop) ||
           str_starts_with(ir_triple(LLVMGetGlobalParent(LLVMGetBasicBlockParent(loop->blocks[0]))),
                           "aarch64");
  case LLVMAdd:
  case LLVMSub:
  case LLVMMul:
  case LLVMAnd:
  case LLVMOr:
  case LLVMXor:
  case LLVMICmp:
  case LLVMSelect:
  case LLVMPHI:
  case LLVMCall:
  case LLVMTrunc:
  case LLVMZExt:
  case LLVMSExt:
    return true;
  default:
    return ir_is_branch(instruction);
  }
}

/* A reduction has only one of these. LLVM looks through a mask, so `and` does not count. */
static unsigned operator_bit(LLVMValueRef instruction) {
  static const LLVMOpcode OPERATORS[][2] = {{LLVMAdd, LLVMSub},
                                            {LLVMMul, LLVMFMul},
                                            {LLVMFAdd, LLVMFSub},
                                            {LLVMOr, LLVMOr},
                                            {LLVMXor, LLVMXor}};
  LLVMOpcode opcode = LLVMGetInstructionOpcode(instruction);
  for (unsigned i = 0; i < COUNT_OF(OPERATORS); i++)
    if (opcode == OPERATORS[i][0] || opcode == OPERATORS[i][1])
      return 1U << i;
  return 0;
}

/* Whether iterations can run side by side though each hands this value to the next: it is a
 * reduction, or it does not depend on itself. */
static bool can_carry(const ShimLoop *loop, LLVMValueRef phi) {
  Arena arena = {0};
  Map seen = {0};
  Values pending = {0};
  bool is_cycle = false, is_reduction = true;
  unsigned operators = 0;
  vec_push(&arena, &pending, phi);
  for (uint32_t i = 0; i < pending.count; i++)
    for (LLVMUseRef use = LLVMGetFirstUse(pending.items[i]); use; use = LLVMGetNextUse(use)) {
      LLVMValueRef user = LLVMGetUser(use);
      is_cycle |= user == phi;
      if (user == phi || !shim_loop_contains(loop, LLVMGetInstructionParent(user)) ||
          map_slot(&arena, &seen, key_of(user))->number++)
        continue;
      operators |= operator_bit(user);
      is_reduction &= can_reduce(loop, user) && __builtin_popcount(operators) <= 1;
      vec_push(&arena, &pending, user);
    }
  arena_free(&arena);
  return !is_cycle || is_reduction || shim_loop_has_induction(loop, phi);
}

static bool is_search(const ShimLoop *loop) {
  bool reads = false;
  FOR_EACH_IN_LOOP (instruction, loop) {
    if (LLVMIsAStoreInst(instruction) ||
        (LLVMIsALoadInst(instruction) && !shim_loop_can_read_ahead(loop, instruction)))
      return false;
    reads |= LLVMIsALoadInst(instruction) != NULL;
  }
  return reads;
}

VectorLoop vector_loop_kind(const ShimLoop *loop) {
  if (shim_loop_forbids_vectors(loop))
    return VECTOR_LOOP_NONE;
  FOR_EACH_IN_LOOP (instruction, loop)
    if (!has_vector_form(loop, instruction))
      return VECTOR_LOOP_NONE;
  FOR_EACH_IN_BLOCK (phi, loop->blocks[0])
    if (LLVMIsAPHINode(phi) && !can_carry(loop, phi))
      return VECTOR_LOOP_NONE;
  if (!shim_loop_has_trip_count(loop))
    return is_search(loop) ? VECTOR_LOOP_SEARCH : VECTOR_LOOP_NONE;
  return shim_loop_can_widen_accesses(loop) ? VECTOR_LOOP_COUNTED : VECTOR_LOOP_NONE;
}
