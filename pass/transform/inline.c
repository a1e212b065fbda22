#include "pass/transform/inline.h"

#include "pass/forced_calls.h"
#include "pass/ir/probe.h"
#include "pass/ir/prof.h"
#include "pass/match/inline_stack.h"
#include "pass/pipeline.h"
#include "pass/report/remarks.h"
#include "pass/transform/frame_budget.h"
#include "pass/transform/promote.h"
#include "support/count.h"

static bool is_defined(void *self, Guid function) {
  const Visit *visit = self;
  return map_find(&visit->loader->definition_by_guid, function) != NULL;
}

static InlineCost never(const char *why) {
  return (InlineCost){.kind = COST_NEVER, .why = why};
}

static InlineCost cost(void *self, const CallSite *site) {
  Visit *visit = self;
  LLVMValueRef callee = ir_direct_callee(site->call);
  if (!callee || LLVMIsDeclaration(callee))
    return never("the definition of that name is another function's");
  if (call_forces_missing_features(visit, site->call))
    return never("it needs CPU features that the caller lacks");
  if (!call_site_callee_context(site, site->callee)) {
    const char *obstacle = shim_inline_obstacle(visit->loader->run->analyses, site->call);
    return obstacle ? never(obstacle) : (InlineCost){.kind = COST_NUMBER};
  }
  if (!LLVMGetSubprogram(callee))
    return never("without debug information it would lose its counts");
  ShimCost found = shim_inline_cost(visit->loader->run->analyses, site->call);
  if (found.never)
    return never(found.never);
  const char *excess = frame_budget_excess(visit, site);
  return (InlineCost){found.always ? COST_ALWAYS : COST_NUMBER, found.value, excess,
                      excess != NULL};
}

/* The neighbours of a call, between which its body will lie. */
typedef struct Gap {
  LLVMBasicBlockRef block, next_block;
  LLVMValueRef before, after; /* NULL at the ends of the block */
} Gap;

static Gap gap_of(LLVMValueRef call) {
  LLVMBasicBlockRef block = LLVMGetInstructionParent(call);
  return (Gap){block, LLVMGetNextBasicBlock(block), LLVMGetPreviousInstruction(call),
               LLVMGetNextInstruction(call)};
}

/* `after` is only compared: the return that follows a musttail call may be gone. */
static bool is_in_gap(Gap gap, LLVMValueRef instruction) {
  return instruction && instruction != gap.after &&
         LLVMGetInstructionParent(instruction) != gap.next_block;
}

/* Under -gno-inline-line-tables, an inlinee would take its call's location, and so its context. */
static const char *inline_with_stack(const Visit *visit, LLVMValueRef call,
                                     unsigned *moved_allocas) {
  static const char NO_STACKS[] = "no-inline-line-tables";
  bool drops_stacks = ir_has_attribute(visit->function, NO_STACKS);
  if (drops_stacks)
    ir_set_attribute(visit->function, NO_STACKS, false);
  const char *obstacle = shim_inline_call(visit->loader->run->analyses, call, moved_allocas);
  if (drops_stacks)
    ir_set_attribute(visit->function, NO_STACKS, true);
  return obstacle;
}

static const char *inline_call(void *self, const CallSite *site, CallSites *exposed,
                               uint64_t *size) {
  Visit *visit = self;
  Gap gap = gap_of(site->call);
  frame_budget_spend(visit, site);
  unsigned moved_allocas;
  const char *obstacle = inline_with_stack(visit, site->call, &moved_allocas);
  if (obstacle)
    return obstacle;
  promotion_forget_call(visit, site->call);
  map_slot(&visit->arena, &visit->inlined, key_of(call_site_callee_context(site, site->callee)));

  bool gap_has_allocas = !gap.before && gap.block == LLVMGetEntryBasicBlock(visit->function);
  uint64_t added = gap_has_allocas ? 0 : moved_allocas;
  for (LLVMValueRef instruction = gap.before ? ir_next_in_function(gap.before)
                                             : LLVMGetFirstInstruction(gap.block);
       is_in_gap(gap, instruction); instruction = ir_next_in_function(instruction)) {
    added += ir_instruction_size(instruction);
    inline_stack_add_call_site(visit, instruction, exposed);
    Probe probe;
    if (site->share < 1 && ir_read_probe(instruction, &probe))
      ir_set_probe_factor(instruction, probe.factor * site->share);
  }
  *size = count_subtract(*size + added, 1);
  return NULL;
}

static void report(void *self, const Verdict *verdict) {
  Visit *visit = self;
  bool is_refused = verdict->reason == REASON_TOO_COSTLY || verdict->reason == REASON_STOPPED ||
                    verdict->reason == REASON_STACK_FRAME ||
                    (verdict->reason == REASON_OVER_BUDGET && visit->loader->cap_binds_llvm);
  if (is_refused && !verdict->is_promotion && verdict->count >= visit->loader->policy.hot_count)
    pipeline_restrain_call(visit->function, verdict->site->call);
  remark_verdict(visit->function, verdict);
  if (visit->loader->record)
    record_verdict(visit->loader->record, verdict);
}

InlineHost inline_host(Visit *visit) {
  return (InlineHost){visit, is_defined, cost, inline_call, promote_call, report};
}
