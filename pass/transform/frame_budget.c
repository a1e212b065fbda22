/* Inlinees that do not run at once share their stack slots, so a frame grows by the variables along
 * its deepest chain of inlined calls. */
#include "pass/transform/frame_budget.h"

#include "support/count.h"

#include <inttypes.h>

/* LLVM's inliner refuses a callee whose variables have more bytes than an attribute of the
 * caller. -finline-max-stacksize sets it too, so ours comes with a mark. */
static const char OURS[] = "afdo-frame-limit";

enum {
  /* An iterator or a closure is in memory only until the calls that use it are inlined. Some of
   * those calls will stay, so a part of its size counts all the same. */
  MAX_REGISTER_BYTES = 32,
  REGISTER_DIVISOR = 8,
  MAX_ESCAPE_DEPTH = 64,
  RECURSION_DIVISOR = 4,
};

static bool escapes(FrameBudget *budget, LLVMValueRef pointer, unsigned depth);

static bool escapes_by_call(FrameBudget *budget, LLVMValueRef call, LLVMValueRef pointer,
                            unsigned depth) {
  LLVMValueRef callee = ir_direct_callee(call);
  if (!callee || LLVMIsDeclaration(callee) || ir_has_attribute(callee, ATTR_NOINLINE))
    return true;
  for (unsigned i = 0; i < LLVMGetNumArgOperands(call); i++)
    if (LLVMGetOperand(call, i) == pointer &&
        (i >= LLVMCountParams(callee) || escapes(budget, LLVMGetParam(callee, i), depth)))
      return true;
  return false;
}

/* A pointer that is put in another local object, as in a closure, is taken to stay with that. */
static bool is_local_object(LLVMValueRef place) {
  while (LLVMIsAGetElementPtrInst(place))
    place = LLVMGetOperand(place, 0);
  return LLVMIsAAllocaInst(place) || LLVMIsAArgument(place);
}

/* Whether the address reaches code that no inlining brings into the function. */
static bool escapes(FrameBudget *budget, LLVMValueRef pointer, unsigned depth) {
  enum { STAYS = 1, ESCAPES };
  /* Parameters outlast the inliner's changes, and the walks through them are the long ones. */
  Map *known = LLVMIsAArgument(pointer) ? &budget->escaping_parameters : NULL;
  if (known && map_find(known, key_of(pointer)))
    return map_number(known, key_of(pointer)) == ESCAPES;
  if (known)
    map_slot(&budget->arena, known, key_of(pointer))->number = STAYS;
  bool found = depth == MAX_ESCAPE_DEPTH;
  for (LLVMUseRef use = LLVMGetFirstUse(pointer); use && !found; use = LLVMGetNextUse(use)) {
    LLVMValueRef user = LLVMGetUser(use);
    if (LLVMIsAGetElementPtrInst(user))
      found = escapes(budget, user, depth + 1);
    else if (LLVMIsAStoreInst(user))
      found = LLVMGetOperand(user, 0) == pointer && !is_local_object(LLVMGetOperand(user, 1));
    else if (LLVMIsAInstruction(user) && ir_is_call(user))
      found = escapes_by_call(budget, user, pointer, depth + 1);
  }
  if (known && found)
    map_slot(&budget->arena, known, key_of(pointer))->number = ESCAPES;
  return found;
}

typedef struct Variables {
  uint64_t in_memory; /* a size that is not constant counts as endless */
  uint64_t in_registers;
} Variables;

static Variables variable_bytes(FrameBudget *budget, LLVMValueRef function) {
  Variables sums = {0};
  FOR_EACH_IN_FUNCTION (variable, function) {
    if (!LLVMIsAAllocaInst(variable))
      continue;
    uint64_t bytes = shim_alloca_bytes(variable);
    uint64_t *sum = bytes > MAX_REGISTER_BYTES || escapes(budget, variable, 0) ? &sums.in_memory
                                                                               : &sums.in_registers;
    *sum = count_add(*sum, bytes);
  }
  return sums;
}

/* A recursion may double its frame: a flat quarter of the limit cost nlohmann/json 2% in
 * instructions. But one without variables in memory may be endless, if its calls become jumps. A
 * single variable would make them calls again. */
static uint64_t limit_in_recursion(FrameBudget *budget, LLVMValueRef function, uint64_t limit) {
  uint64_t own = variable_bytes(budget, function).in_memory;
  if (!own)
    FOR_EACH_IN_FUNCTION (call, function)
      if (ir_is_call(call) && ir_is_tail_call(call) && !ir_is_musttail_call(call))
        return 0;
  return count_min(count_max(own, limit / RECURSION_DIVISOR), limit);
}

void frame_budget_open(FrameBudget *budget, LLVMValueRef function, bool is_recursive) {
  budget->growth = (Map){0};
  budget->is_users = !ir_has_mark(function, OURS) &&
                     str_to_number(ir_attribute_value(function, ATTR_INLINE_MAX_STACKSIZE),
                                   UINT64_MAX, &budget->limit);
  if (budget->is_users)
    return;
  /* While our inliner runs, LLVM's cost would count the small variables against it too. */
  ir_set_attribute(function, ATTR_INLINE_MAX_STACKSIZE, false);
  budget->limit = budget->module_limit;
  if (is_recursive)
    budget->limit = limit_in_recursion(budget, function, budget->limit);
}

void frame_budget_close(FrameBudget *budget, LLVMValueRef function) {
  if (budget->is_users)
    return;
  uint64_t limit = count_min(budget->limit, INT32_MAX);
  ir_set_attribute_value(function, ATTR_INLINE_MAX_STACKSIZE,
                         arena_printf(&budget->arena, "%" PRIu64, limit));
  ir_set_mark(function, OURS, "");
}

static uint64_t growth_with(FrameBudget *budget, const CallSite *site) {
  Variables callee = variable_bytes(budget, ir_direct_callee(site->call));
  return count_add(count_add(map_number(&budget->growth, key_of(site->context)), callee.in_memory),
                   budget->limit ? callee.in_registers / REGISTER_DIVISOR : 0);
}

const char *frame_budget_excess(FrameBudget *budget, const CallSite *site) {
  uint64_t growth = growth_with(budget, site), limit = budget->limit;
  if (growth <= limit)
    return NULL;
  if (growth == UINT64_MAX)
    return "the callee has a variable whose size is not fixed";
  return arena_printf(&budget->arena, "by %" PRIu64 " bytes, where %" PRIu64 " are allowed", growth,
                      limit);
}

void frame_budget_spend(FrameBudget *budget, const CallSite *site) {
  uint64_t growth = growth_with(budget, site);
  map_slot(&budget->arena, &budget->growth, key_of(call_site_callee_context(site, site->callee)))
      ->number = growth;
}
