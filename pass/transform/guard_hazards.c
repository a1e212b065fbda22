/* A switch that picks a function becomes a table. LLVM would thread a guard back into the switch,
 * which then stays a tree of branches in every place that it is inlined.
 *
 * In a threaded interpreter each handler ends with a dispatch of its own. A guard there brings in
 * the next handler, with its dispatch and that one's guards, until every handler is at its cap. */
#include "pass/transform/guard_hazards.h"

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
  if (picker && !ir_has_attribute(picker, "noinline"))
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

const char *dispatch_obstacle(LLVMValueRef call, LLVMValueRef target) {
  if (is_picked_by_switch(LLVMGetCalledValue(call), MAX_DEPTH))
    return "a switch picks the target, and is to become a table";
  if (is_dispatch(call) && ends_in_dispatch(target, call, true))
    return "the target ends in such a call too, as in a threaded interpreter";
  return NULL;
}
