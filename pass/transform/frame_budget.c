/* Inlinees that do not run at once share their stack slots, so a frame grows by the variables along
 * its deepest chain of inlined calls. */
#include "pass/transform/frame_budget.h"

#include "support/count.h"

#include <inttypes.h>

/* LLVM's inliner refuses a callee whose variables have more bytes than this attribute of the
 * caller. -finline-max-stacksize sets it too, so ours comes with a mark. */
static const char LLVM_LIMIT[] = "inline-max-stacksize", OURS[] = "afdo-frame-limit";

enum {
  /* An iterator or a closure is in memory only until the calls that use it are inlined. Some of
   * those calls will stay, so a part of its size counts all the same. */
  MAX_REGISTER_BYTES = 32,
  REGISTER_DIVISOR = 8,
  MAX_ESCAPE_DEPTH = 64,
  RECURSION_DIVISOR = 4,
};

static bool escapes(Loader *loader, LLVMValueRef pointer, unsigned depth);

static bool escapes_by_call(Loader *loader, LLVMValueRef call, LLVMValueRef pointer,
                            unsigned depth) {
  LLVMValueRef callee = ir_direct_callee(call);
  if (!callee || LLVMIsDeclaration(callee) || ir_has_attribute(callee, "noinline"))
    return true;
  for (unsigned i = 0; i < LLVMGetNumArgOperands(call); i++)
    if (LLVMGetOperand(call, i) == pointer &&
        (i >= LLVMCountParams(callee) || escapes(loader, LLVMGetParam(callee, i), depth)))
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
static bool escapes(Loader *loader, LLVMValueRef pointer, unsigned depth) {
  enum { STAYS = 1, ESCAPES };
  /* Parameters outlast the inliner's changes, and the walks through them are the long ones. */
  Map *known = LLVMIsAArgument(pointer) ? &loader->escaping_parameters : NULL;
  if (known && map_find(known, key_of(pointer)))
    return map_number(known, key_of(pointer)) == ESCAPES;
  if (known)
    map_slot(&loader->arena, known, key_of(pointer))->number = STAYS;
  bool found = depth == MAX_ESCAPE_DEPTH;
  for (LLVMUseRef use = LLVMGetFirstUse(pointer); use && !found; use = LLVMGetNextUse(use)) {
    LLVMValueRef user = LLVMGetUser(use);
    if (LLVMIsAGetElementPtrInst(user))
      found = escapes(loader, user, depth + 1);
    else if (LLVMIsAStoreInst(user))
      found = LLVMGetOperand(user, 0) == pointer && !is_local_object(LLVMGetOperand(user, 1));
    else if (LLVMIsAInstruction(user) && ir_is_call(user))
      found = escapes_by_call(loader, user, pointer, depth + 1);
  }
  if (known && found)
    map_slot(&loader->arena, known, key_of(pointer))->number = ESCAPES;
  return found;
}

typedef struct Variables {
  uint64_t in_memory; /* a size that is not constant counts as endless */
  uint64_t in_registers;
} Variables;

static Variables variable_bytes(Loader *loader, LLVMValueRef function) {
  Variables sums = {0};
  FOR_EACH_IN_FUNCTION (variable, function) {
    if (!LLVMIsAAllocaInst(variable))
      continue;
    uint64_t bytes = shim_alloca_bytes(variable);
    uint64_t *sum = bytes > MAX_REGISTER_BYTES || escapes(loader, variable, 0) ? &sums.in_memory
                                                                               : &sums.in_registers;
    *sum = count_add(*sum, bytes);
  }
  return sums;
}

/* Such a recursion may be endless, as its calls become jumps. One variable in memory would make
 * them calls again. */
static bool may_recurse_by_jumps(Loader *loader, LLVMValueRef function) {
  FOR_EACH_IN_FUNCTION (call, function)
    if (ir_is_call(call) && ir_is_tail_call(call) && !ir_is_musttail_call(call))
      return !variable_bytes(loader, function).in_memory;
  return false;
}

void frame_budget_open(Visit *visit, bool is_recursive) {
  LLVMValueRef function = visit->function;
  FrameBudget *budget = &visit->frame_budget;
  budget->is_users =
      !ir_has_attribute(function, OURS) &&
      str_to_number(ir_attribute_value(function, LLVM_LIMIT), UINT64_MAX, &budget->limit);
  if (budget->is_users)
    return;
  ir_set_attribute(function, LLVM_LIMIT, false); /* it would count the small variables too */
  budget->limit = visit->loader->frame_limit;
  if (is_recursive)
    budget->limit =
        may_recurse_by_jumps(visit->loader, function) ? 0 : budget->limit / RECURSION_DIVISOR;
}

void frame_budget_close(Visit *visit) {
  if (visit->frame_budget.is_users)
    return;
  uint64_t limit = count_min(visit->frame_budget.limit, INT32_MAX);
  ir_set_attribute_value(visit->function, LLVM_LIMIT,
                         str_from(arena_printf(&visit->arena, "%" PRIu64, limit)));
  ir_set_attribute(visit->function, OURS, true);
}

static uint64_t growth_with(const Visit *visit, const CallSite *site) {
  const FrameBudget *budget = &visit->frame_budget;
  Variables callee = variable_bytes(visit->loader, ir_direct_callee(site->call));
  return count_add(count_add(map_number(&budget->growth, key_of(site->context)), callee.in_memory),
                   budget->limit ? callee.in_registers / REGISTER_DIVISOR : 0);
}

const char *frame_budget_excess(Visit *visit, const CallSite *site) {
  uint64_t growth = growth_with(visit, site), limit = visit->frame_budget.limit;
  if (growth <= limit)
    return NULL;
  if (growth == UINT64_MAX)
    return "the callee has a variable whose size is not fixed";
  return arena_printf(&visit->arena, "by %" PRIu64 " bytes, where %" PRIu64 " are allowed", growth,
                      limit);
}

void frame_budget_spend(Visit *visit, const CallSite *site) {
  uint64_t growth = growth_with(visit, site);
  map_slot(&visit->arena, &visit->frame_budget.growth,
           key_of(call_site_callee_context(site, site->callee)))
      ->number = growth;
}
