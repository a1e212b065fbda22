/* A switch needs no branches if its cases differ only in constants:
 *
 *   switch (x) { case 0: f(7); break; case 1: f(4); break; ... }      f(TABLE[x]);
 *
 * LLVM first sinks the code that the cases share, and then looks up the constants that are left.
 * One case of another form prevents that, and so do case values that lie far apart. */
#include "pass/instrument/switch_tables.h"

#include "pass/ir/probe.h"
#include "support/map.h"

/* LLVM's own limits. */
enum { MIN_DENSITY_PERCENT = 40, REGISTER_BITS = 64, MAX_BIT_TEST_RESULTS = 3 };

/* One way from the switch to the block where its cases meet. */
typedef struct Arm {
  LLVMBasicBlockRef block; /* the switch's own, if the case leads straight there */
  LLVMValueRef code;       /* its first instruction that is no probe; NULL if it has none */
} Arm;

/* This instruction or the next that is code. NULL at the end of the block. */
static LLVMValueRef skip_probes(LLVMValueRef instruction) {
  while (!ir_instruction_size(instruction))
    instruction = LLVMGetNextInstruction(instruction);
  return LLVMIsATerminatorInst(instruction) ? NULL : instruction;
}

static LLVMBasicBlockRef only_successor(LLVMBasicBlockRef block) {
  LLVMValueRef branch = LLVMGetBasicBlockTerminator(block);
  return ir_is_jump(branch) ? LLVMGetSuccessor(branch, 0) : NULL;
}

/* Where the cases meet, to judge by the first that is a block of its own. */
static LLVMBasicBlockRef find_join(LLVMValueRef choice) {
  LLVMBasicBlockRef first = LLVMGetSuccessor(choice, 1);
  return LLVMIsAPHINode(LLVMGetFirstInstruction(first)) ? first : only_successor(first);
}

static bool find_arm(LLVMValueRef choice, unsigned successor, LLVMBasicBlockRef join, Arm *arm) {
  LLVMBasicBlockRef block = LLVMGetSuccessor(choice, successor);
  *arm = block == join ? (Arm){LLVMGetInstructionParent(choice), NULL}
                       : (Arm){block, skip_probes(LLVMGetFirstInstruction(block))};
  return block == join || only_successor(block) == join;
}

static bool is_entry(LLVMValueRef choice, LLVMValueRef value) {
  return (LLVMIsAConstant(value) && !LLVMIsABlockAddress(value)) ||
         value == LLVMGetOperand(choice, 0);
}

static bool is_made_in(LLVMValueRef value, Arm arm) {
  return arm.code && LLVMIsAInstruction(value) && LLVMGetInstructionParent(value) == arm.block;
}

static bool values_match(LLVMValueRef choice, Arm a, LLVMValueRef in_a, Arm b, LLVMValueRef in_b) {
  return in_a == in_b || (is_entry(choice, in_a) && is_entry(choice, in_b)) ||
         (is_made_in(in_a, a) && is_made_in(in_b, b));
}

static bool code_matches(LLVMValueRef choice, Arm a, Arm b) {
  LLVMValueRef x = a.code, y = b.code;
  for (; x && y;
       x = skip_probes(LLVMGetNextInstruction(x)), y = skip_probes(LLVMGetNextInstruction(y))) {
    if (LLVMGetInstructionOpcode(x) != LLVMGetInstructionOpcode(y) ||
        LLVMGetNumOperands(x) != LLVMGetNumOperands(y) ||
        (LLVMIsACallInst(x) && LLVMGetCalledValue(x) != LLVMGetCalledValue(y)))
      return false;
    for (unsigned i = 0; i < (unsigned)LLVMGetNumOperands(x); i++)
      if (!values_match(choice, a, LLVMGetOperand(x, i), b, LLVMGetOperand(y, i)))
        return false;
  }
  return !x && !y;
}

/* What the arms hand to the phis where they meet. */
typedef struct Results {
  uint32_t distinct;
  unsigned widest; /* in bits */
} Results;

static bool find_results(Arena *arena, LLVMValueRef choice, LLVMBasicBlockRef join, const Arm *arms,
                         uint32_t count, Results *results) {
  uint64_t *keys = NEW_ARRAY(arena, uint64_t, count);
  for (LLVMValueRef phi = LLVMGetFirstInstruction(join); LLVMIsAPHINode(phi);
       phi = LLVMGetNextInstruction(phi)) {
    Map incoming = {0};
    for (unsigned i = 0; i < LLVMCountIncoming(phi); i++)
      map_slot(arena, &incoming, key_of(LLVMGetIncomingBlock(phi, i)))->pointer =
          LLVMGetIncomingValue(phi, i);
    LLVMValueRef first = map_find(&incoming, key_of(arms[0].block))->pointer;
    for (uint32_t i = 0; i < count; i++) {
      LLVMValueRef value = map_find(&incoming, key_of(arms[i].block))->pointer;
      if (!values_match(choice, arms[0], first, arms[i], value))
        return false;
      keys[i] = key_extend(keys[i], key_of(value));
    }
    LLVMTypeRef type = LLVMTypeOf(phi);
    unsigned bits =
        LLVMGetTypeKind(type) == LLVMIntegerTypeKind ? LLVMGetIntTypeWidth(type) : REGISTER_BITS;
    results->widest = bits > results->widest ? bits : results->widest;
  }
  Map seen = {0};
  for (uint32_t i = 0; i < count; i++)
    results->distinct += !map_slot(arena, &seen, keys[i])->number++;
  return true;
}

/* The length of a table, after LLVM has divided the case values by a common power of two, or has
 * taken their logarithms. */
static double table_length(LLVMValueRef choice) {
  int64_t low = INT64_MAX, high = INT64_MIN;
  uint64_t first = (uint64_t)shim_case_value(choice, 1), differences = 0, bits = 0;
  bool are_powers = true;
  for (unsigned i = 1; i < LLVMGetNumSuccessors(choice); i++) {
    int64_t value = shim_case_value(choice, i);
    low = value < low ? value : low;
    high = value > high ? value : high;
    differences |= (uint64_t)value - first;
    bits |= (uint64_t)value;
    are_powers &= __builtin_popcountll((uint64_t)value) == 1;
  }
  if (are_powers || !differences)
    return bits ? REGISTER_BITS - __builtin_clzll(bits) - __builtin_ctzll(bits) : 1;
  return (double)(((uint64_t)high - (uint64_t)low) >> __builtin_ctzll(differences)) + 1;
}

static bool needs_no_branches(LLVMValueRef choice, Results results, bool has_code) {
  unsigned cases = LLVMGetNumSuccessors(choice) - 1;
  double length = table_length(choice);
  if (!has_code && results.distinct <= MAX_BIT_TEST_RESULTS && results.distinct < cases)
    return true;
  LLVMValueRef function = LLVMGetBasicBlockParent(LLVMGetInstructionParent(choice));
  if (!has_code && length * results.widest <= REGISTER_BITS)
    return true;
  return cases * 100.0 >= length * MIN_DENSITY_PERCENT &&
         !str_is(ir_attribute_value(function, ATTR_NO_JUMP_TABLES), "true");
}

SwitchTable switch_table_find(Arena *arena, LLVMBasicBlockRef block) {
  SwitchTable table = {0};
  LLVMValueRef choice = LLVMGetBasicBlockTerminator(block);
  if (!LLVMIsASwitchInst(choice) || LLVMGetNumSuccessors(choice) < 3 ||
      LLVMGetIntTypeWidth(LLVMTypeOf(LLVMGetOperand(choice, 0))) > REGISTER_BITS)
    return table;
  LLVMBasicBlockRef join = find_join(choice);
  uint32_t count = LLVMGetNumSuccessors(choice) - 1;
  Arm *arms = NEW_ARRAY(arena, Arm, count + 1);
  for (uint32_t i = 0; i < count; i++)
    if (!join || !find_arm(choice, i + 1, join, &arms[i]) ||
        !code_matches(choice, arms[0], arms[i]))
      return table;
  Results results = {0}, with_default = {0};
  table.has_code = arms[0].code != NULL;
  if (!find_results(arena, choice, join, arms, count, &results) ||
      !needs_no_branches(choice, results, table.has_code))
    return table;
  for (LLVMValueRef code = arms[0].code; code; code = LLVMGetNextInstruction(code))
    table.has_call |= ir_is_call(code);
  /* A default of the same form fills the table's holes. Any other stays a branch. */
  if (find_arm(choice, 0, join, &arms[count]) && code_matches(choice, arms[0], arms[count]) &&
      find_results(arena, choice, join, arms, count + 1, &with_default))
    count++;
  for (uint32_t i = 0; i < count; i++)
    if (arms[i].block != block)
      vec_push(arena, &table.arms, arms[i].block);
  return table;
}
