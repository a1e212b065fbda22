#include "pass/layout/splitting.h"

/* As in the table of a threaded interpreter that holds &&label - &&first. */
static bool is_used_as_number(LLVMBasicBlockRef block) {
  LLVMValueRef address = shim_block_address(block);
  for (LLVMUseRef use = address ? LLVMGetFirstUse(address) : NULL; use; use = LLVMGetNextUse(use)) {
    LLVMValueRef user = LLVMGetUser(use);
    if (LLVMIsAPtrToIntInst(user) ||
        (LLVMIsAConstantExpr(user) && LLVMGetConstOpcode(user) == LLVMPtrToInt))
      return true;
  }
  return false;
}

/* The tables of a split function say where its landing pads are counted from, and give each piece a
 * list of calls. D's run time understands neither. */
static bool has_unknown_personality(LLVMValueRef function) {
  static const char *const KNOWN[] = {"__gxx_personality_v0", "__gcc_personality_v0",
                                      "rust_eh_personality"};
  if (!LLVMHasPersonalityFn(function))
    return false;
  for (size_t i = 0; i < COUNT_OF(KNOWN); i++)
    if (str_is(ir_name(LLVMGetPersonalityFn(function)), KNOWN[i]))
      return false;
  return true;
}

static Assumption statement_assumes(Str statement) {
  Str rest = str_trim(statement);
  Assumption found = ASSUMES_NOTHING;
  /* A colon in an operand comes after a blank. */
  while (str_contains(str_take_word(&(Str){rest.data, rest.length}), ":")) {
    str_take_until(&rest, ":");
    rest = str_trim(rest);
    found = ASSUMES_ONE_PIECE;
  }
  Str word = str_take_word(&rest);
  if (str_is(word, ".section"))
    word = str_trim(str_take_until(&rest, ","));
  if (str_is(word, ".text") || str_is(word, "\".text\""))
    return ASSUMES_PLAIN_TEXT;
  return str_starts_with(word, ".cfi_") ? ASSUMES_ONE_PIECE : found;
}

Assumption splitting_assembly_assumes(LLVMValueRef function) {
  Assumption strictest = ASSUMES_NOTHING;
  FOR_EACH_IN_FUNCTION (call, function) {
    for (Str text = ir_assembly(call); text.length;)
      for (Str line = str_take_until(&text, "\n"); line.length;) {
        Assumption found = statement_assumes(str_take_until(&line, ";"));
        if (found > strictest)
          strictest = found;
      }
  }
  return strictest;
}

/* On AArch64, an unwind entry says that its frame has the second key or tagged memory, and LLVM
 * marks only the first piece's. The pc that has signed a return address cannot be given in another.
 */
static bool has_special_unwind_entry(LLVMValueRef function) {
  return str_is(ir_attribute_value(function, ATTR_SIGNING_KEY), "b_key") ||
         ir_has_attribute(function, ATTR_PTRAUTH_RETURNS) ||
         ir_has_attribute(function, ATTR_SANITIZE_MEMTAG) ||
         ir_has_attribute(function, ATTR_SIGN_WITH_PC);
}

/* Under -fsplit-stack, the linker gives a large stack to a function that it sees call ordinary
 * code. It would not see the calls of a cold piece as the function's. */
bool splitting_would_break(LLVMValueRef function) {
  if (LLVMGetGC(function) || has_unknown_personality(function) ||
      has_special_unwind_entry(function) || ir_has_attribute(function, ATTR_SPLIT_STACK))
    return true;
  for (LLVMBasicBlockRef block = LLVMGetFirstBasicBlock(function); block;
       block = LLVMGetNextBasicBlock(block))
    if (is_used_as_number(block))
      return true;
  FOR_EACH_IN_FUNCTION (instruction, function)
    if (LLVMGetInstructionOpcode(instruction) == LLVMCallBr ||
        ir_is_intrinsic(instruction, "llvm.experimental.stackmap") ||
        ir_is_intrinsic(instruction, "llvm.experimental.patchpoint"))
      return true;
  return false;
}
