#include "pass/dead_code.h"

#include "support/map.h"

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

bool dead_code_could_fail_link(LLVMValueRef call, LLVMValueRef global) {
  return !is_in_own_table(call, global) && !is_self_contained(global);
}
