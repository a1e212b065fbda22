/* A switch that picks a function becomes a table. LLVM would thread a guard back into the switch,
 * which then stays a tree of branches in every place that it is inlined.
 *
 * In a threaded interpreter each handler ends with a dispatch of its own. A guard there brings in
 * the next handler, with its dispatch and that one's guards, until every handler is at its cap. */
#include "pass/transform/guard_hazards.h"

#include "support/map.h"

enum {
  MIN_TABLE_CASES = 3, /* LLVM's */
  MAX_DEPTH = 3,       /* of helpers and merges that are looked through */
};

static LLVMValueRef defined_callee(LLVMValueRef value) {
  LLVMValueRef callee =
      LLVMIsAInstruction(value) && ir_is_call(value) ? ir_direct_callee(value) : NULL;
  return callee && !LLVMIsDeclaration(callee) ? callee : NULL;
}

static bool is_case(LLVMBasicBlockRef block) {
  LLVMUseRef use = LLVMGetFirstUse(LLVMBasicBlockAsValue(block));
  return LLVMIsASwitchInst(LLVMGetBasicBlockTerminator(block)) ||
         (use && LLVMIsASwitchInst(LLVMGetUser(use)));
}

static bool is_picked_by_switch(LLVMValueRef pointer, unsigned depth) {
  if (!depth)
    return false;
  LLVMValueRef picker = defined_callee(pointer);
  if (picker && !ir_has_attribute(picker, ATTR_NOINLINE))
    FOR_EACH_IN_FUNCTION (exit, picker)
      if (LLVMIsAReturnInst(exit) && is_picked_by_switch(LLVMGetOperand(exit, 0), depth - 1))
        return true;
  unsigned cases = 0;
  for (unsigned i = 0; LLVMIsAPHINode(pointer) && i < LLVMCountIncoming(pointer); i++) {
    LLVMValueRef choice = LLVMGetIncomingValue(pointer, i);
    cases += LLVMIsAConstant(choice) && is_case(LLVMGetIncomingBlock(pointer, i));
    if (cases == MIN_TABLE_CASES || is_picked_by_switch(choice, depth - 1))
      return true;
  }
  return false;
}

static bool is_loaded_by_index(LLVMValueRef pointer) {
  LLVMValueRef address = LLVMIsALoadInst(pointer) ? LLVMGetOperand(pointer, 0) : NULL;
  for (; address && LLVMIsAGetElementPtrInst(address); address = LLVMGetOperand(address, 0))
    for (int i = 1; i < LLVMGetNumOperands(address); i++)
      if (!LLVMIsAConstant(LLVMGetOperand(address, (unsigned)i)))
        return true;
  return false;
}

/* An object that hands a call on to another is no interpreter. */
static bool is_dispatch(LLVMValueRef call) {
  return ir_is_indirect_call(call) && ir_is_tail_call(call) &&
         (ir_is_musttail_call(call) || is_loaded_by_index(LLVMGetCalledValue(call)));
}

/* The handler may leave that to a helper. If that holds `call` itself, all share one dispatch. */
static bool ends_in_dispatch(LLVMValueRef handler, LLVMValueRef call, bool may_have_helper) {
  FOR_EACH_IN_FUNCTION (last, handler) {
    if (!ir_is_call(last) || !ir_is_tail_call(last) || last == call)
      continue;
    LLVMValueRef helper = may_have_helper ? defined_callee(last) : NULL;
    if (helper ? ends_in_dispatch(helper, call, false)
               : LLVMGetCalledFunctionType(last) == LLVMGetCalledFunctionType(call) &&
                     is_dispatch(last))
      return true;
  }
  return false;
}

const char *guard_hazards_dispatch(LLVMValueRef call, LLVMValueRef target) {
  if (is_picked_by_switch(LLVMGetCalledValue(call), MAX_DEPTH))
    return "a switch picks the target, and is to become a table";
  if (is_dispatch(call) && ends_in_dispatch(target, call, true))
    return "the target ends in such a call too, as in a threaded interpreter";
  return NULL;
}

/* A guard that waits for the link loses little, so a search need not be thorough. */
enum { MAX_SEEN = 1000 };

typedef struct Walk {
  Arena arena;
  Map seen;
  Values constants;
} Walk;

static void reach(Walk *walk, LLVMValueRef value) {
  if (value && LLVMIsAConstant(value) && !LLVMIsAConstantInt(value) &&
      !map_slot(&walk->arena, &walk->seen, key_of(value))->number++)
    vec_push(&walk->arena, &walk->constants, value);
}

/* Those of a variable are its initialiser, and those of a function include its personality. */
static void reach_operands(Walk *walk, LLVMValueRef user) {
  for (int i = 0; i < LLVMGetNumOperands(user); i++)
    reach(walk, LLVMGetOperand(user, (unsigned)i));
}

static bool is_elsewhere(LLVMValueRef constant) {
  return LLVMIsAGlobalValue(constant) &&
         !(LLVMIsAFunction(constant) && LLVMGetIntrinsicID(constant)) &&
         (LLVMIsDeclaration(constant) ||
          LLVMGetLinkage(constant) == LLVMAvailableExternallyLinkage);
}

static bool is_self_contained(LLVMValueRef global) {
  Walk walk = {0};
  bool contained = true;
  reach(&walk, global);
  for (uint32_t i = 0; contained && i < walk.constants.count; i++) {
    LLVMValueRef constant = walk.constants.items[i];
    contained = i < MAX_SEEN && !is_elsewhere(constant);
    reach_operands(&walk, constant);
    if (LLVMIsAFunction(constant) && !LLVMIsDeclaration(constant))
      FOR_EACH_IN_FUNCTION (instruction, constant) {
        reach_operands(&walk, instruction);
        contained &= !ir_assembly(instruction).length;
      }
  }
  arena_free(&walk.arena);
  return contained;
}

/* The variable that the call loads its pointer from is as live as the call. */
static bool is_in_own_table(LLVMValueRef call, LLVMValueRef global) {
  LLVMValueRef place = LLVMGetCalledValue(call);
  while (LLVMIsALoadInst(place) || LLVMIsAGetElementPtrInst(place))
    place = LLVMGetOperand(place, 0);
  Walk walk = {0};
  reach(&walk, place);
  for (uint32_t i = 0; i < walk.constants.count && i < MAX_SEEN; i++)
    if (!LLVMIsAFunction(walk.constants.items[i]))
      reach_operands(&walk, walk.constants.items[i]);
  bool found = map_find(&walk.seen, key_of(global));
  arena_free(&walk.arena);
  return found;
}

bool guard_hazards_could_fail_link(LLVMValueRef call, LLVMValueRef global) {
  return !is_in_own_table(call, global) && !is_self_contained(global);
}
