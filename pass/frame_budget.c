/* Inlinees that do not run at once share their stack slots, so a frame grows by the variables along
 * its deepest chain of inlined calls. */
#include "pass/frame_budget.h"

#include "support/count.h"

#include <inttypes.h>

/* LLVM's inliner refuses a callee whose variables have more bytes than this attribute of the
 * caller. -finline-max-stacksize sets it too, so ours comes with a mark. */
static const char LLVM_LIMIT[] = "inline-max-stacksize", OURS[] = "afdo-frame-limit";

enum {
  /* An iterator or a closure is in memory only until the calls that use it are inlined. */
  MAX_REGISTER_BYTES = 32,
  RECURSION_DIVISOR = 4,
};

/* Those of up to `least` bytes are left out. A size that is not constant counts as endless. */
static uint64_t variable_bytes(LLVMValueRef function, uint64_t least) {
  uint64_t sum = 0;
  FOR_EACH_IN_FUNCTION (variable, function) {
    uint64_t bytes = LLVMIsAAllocaInst(variable) ? shim_alloca_bytes(variable) : 0;
    sum = count_add(sum, bytes > least ? bytes : 0);
  }
  return sum;
}

/* Such a recursion may be endless, as its calls become jumps. One variable whose address is taken
 * would make them calls again. */
static bool may_recurse_by_jumps(LLVMValueRef function) {
  if (variable_bytes(function, 0))
    return false;
  FOR_EACH_IN_FUNCTION (call, function)
    if (ir_is_call(call) && ir_is_tail_call(call) && !ir_is_musttail_call(call) &&
        (ir_is_indirect_call(call) ||
         LLVMGetCalledFunctionType(call) == LLVMGlobalGetValueType(function)))
      return true;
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
    budget->limit = may_recurse_by_jumps(function) ? 0 : budget->limit / RECURSION_DIVISOR;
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
  return count_add(
      map_number(&budget->growth, key_of(site->context)),
      variable_bytes(ir_direct_callee(site->call), budget->limit ? MAX_REGISTER_BYTES : 0));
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
