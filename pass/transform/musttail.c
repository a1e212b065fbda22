/* When LLVM turns recursion such as `return n + f(n - 1)` into a loop, it puts the addition before
 * every return, even one that follows a musttail call, and the module is broken. Inlining and
 * promotion make such recursion where the source has none, and a profile steers LLVM's inliner as
 * well as ours. So this runs among LLVM's own clean-ups. */
#include "pass/transform/musttail.h"

#include "pass/ir/ir.h"

static bool must_leave_for_another(LLVMValueRef function) {
  for (LLVMBasicBlockRef block = LLVMGetFirstBasicBlock(function); block;
       block = LLVMGetNextBasicBlock(block)) {
    LLVMValueRef last = LLVMGetPreviousInstruction(LLVMGetBasicBlockTerminator(block));
    if (last && ir_is_musttail_call(last) && ir_direct_callee(last) != function)
      return true;
  }
  return false;
}

/* Such a call needs nothing before the returns, and the program may rely on its being a jump. */
static bool may_be_returned(LLVMValueRef call) {
  for (LLVMUseRef use = LLVMGetFirstUse(call); use; use = LLVMGetNextUse(use))
    if (LLVMIsAReturnInst(LLVMGetUser(use)) || LLVMIsAPHINode(LLVMGetUser(use)))
      return true;
  return false;
}

static bool could_become_loop(LLVMValueRef instruction, LLVMValueRef function) {
  return LLVMIsACallInst(instruction) && ir_direct_callee(instruction) == function &&
         LLVMGetTypeKind(LLVMTypeOf(instruction)) != LLVMVoidTypeKind &&
         LLVMGetTailCallKind(instruction) != LLVMTailCallKindNoTail;
}

bool musttail_protect(const FunctionRun *run) {
  LLVMValueRef function = run->function;
  if (!must_leave_for_another(function))
    return false;
  bool changed = false;
  FOR_EACH_IN_FUNCTION (call, function)
    if (could_become_loop(call, function) && !ir_is_musttail_call(call) && !may_be_returned(call)) {
      LLVMSetTailCallKind(call, LLVMTailCallKindNoTail);
      changed = true;
    }
  return changed;
}
