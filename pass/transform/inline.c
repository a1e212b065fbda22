/* Carries out the inliner's decisions on the IR. Its one queue also says which calls to promote, as
 * a promoted call may then be inlined. */
#include "pass/ir/probe.h"
#include "pass/ir/prof.h"
#include "pass/lto/imports.h"
#include "pass/transform/code_size.h"
#include "pass/transform/promote.h"
#include "support/count.h"

static uint64_t size_of(void *self, Guid guid) {
  ModuleIndex *index = ((const Transform *)self)->profiled->index;
  LLVMValueRef function = map_pointer(&index->definition_by_guid, guid);
  return function ? code_size_of_callee(index, function) : 0;
}

static bool lists_other_features(LLVMValueRef callee, LLVMValueRef caller) {
  Str own = ir_attribute_value(caller, ATTR_TARGET_FEATURES);
  for (Str needed = ir_attribute_value(callee, ATTR_TARGET_FEATURES); needed.length;) {
    Str feature = str_take_until(&needed, ",");
    if (str_starts_with(feature, "+") && !str_lists(own, feature))
      return true;
  }
  return false;
}

/* LLVM inlines an always_inline function without a look at its CPU features, and the back end then
 * fails on its instructions. Clang rejects such a call, but inlining can make one out of a call
 * through a pointer.
 *
 * A call may have to be inlined to compile at all, so both tests must agree: the lists leave out
 * what a processor implies, and LLVM also refuses some callees for the vectors that they pass. */
static bool call_forces_missing_features(const Transform *transform, LLVMValueRef instruction) {
  LLVMValueRef callee = ir_is_call(instruction) ? ir_direct_callee(instruction) : NULL;
  return callee && !LLVMIsDeclaration(callee) && ir_has_attribute(callee, ATTR_ALWAYSINLINE) &&
         lists_other_features(callee, transform->function) &&
         !shim_cpu_features_fit(transform->settings->analyses, transform->function, callee);
}

static InlineCost never(const char *why) {
  return (InlineCost){.kind = COST_NEVER, .why = why};
}

/* LLVM's cost is 5 for each of the callee's instructions, less that for the call and each argument,
 * and less 25 for the call's time. One instruction of that stands for the registers that a call
 * clobbers. */
static bool is_smaller_than_call(ShimCost cost) {
  enum { PENALTY_FOR_TIME = 20 };
  return cost.value + cost.last_call_bonus + PENALTY_FOR_TIME <= 0;
}

static InlineCost cost(void *self, const CallSite *site) {
  Transform *transform = self;
  LLVMValueRef callee = ir_direct_callee(site->call);
  if (!callee || LLVMIsDeclaration(callee))
    return never("the definition of that name is another function's");
  if (call_forces_missing_features(transform, site->call))
    return never("it needs CPU features that the caller lacks");
  if (!call_site_callee_context(site, site->callee)) {
    const char *obstacle = shim_inline_obstacle(transform->settings->analyses, site->call);
    return obstacle ? never(obstacle) : (InlineCost){.kind = COST_NUMBER};
  }
  if (!LLVMGetSubprogram(callee))
    return never("without debug information it would lose its counts");
  ShimCost found = shim_inline_cost(transform->settings->analyses, site->call);
  if (found.never)
    return never(found.never);
  const char *excess = frame_budget_excess(transform->frame_budget, site);
  return (InlineCost){found.always ? COST_ALWAYS : COST_NUMBER, found.value, excess, excess != NULL,
                      is_smaller_than_call(found)};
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
static const char *inline_with_stack(const Transform *transform, LLVMValueRef call,
                                     unsigned *moved_allocas) {
  bool drops_stacks = ir_has_attribute(transform->function, ATTR_NO_INLINE_LINE_TABLES);
  if (drops_stacks)
    ir_set_attribute(transform->function, ATTR_NO_INLINE_LINE_TABLES, false);
  const char *obstacle = shim_inline_call(transform->settings->analyses, call, moved_allocas);
  if (drops_stacks)
    ir_set_attribute(transform->function, ATTR_NO_INLINE_LINE_TABLES, true);
  return obstacle;
}

static const char *inline_call(void *self, const CallSite *site, CallSites *exposed,
                               CodeSize *size) {
  Transform *transform = self;
  Gap gap = gap_of(site->call);
  frame_budget_spend(transform->frame_budget, site);
  unsigned moved_allocas;
  const char *obstacle = inline_with_stack(transform, site->call, &moved_allocas);
  if (obstacle)
    return obstacle;
  /* Another instruction may get the call's address. */
  map_slot(transform->arena, &transform->profiled->fixed_shares, key_of(site->call))->pointer =
      NULL;
  map_slot(transform->arena, &transform->profiled->inlined,
           key_of(call_site_callee_context(site, site->callee)));

  bool gap_has_allocas = !gap.before && gap.block == LLVMGetEntryBasicBlock(transform->function);
  LLVMValueRef first =
      gap.before ? ir_next_in_function(gap.before) : LLVMGetFirstInstruction(gap.block);
  LLVMValueRef instruction = first;
  for (; is_in_gap(gap, instruction); instruction = ir_next_in_function(instruction)) {
    inline_stack_add_call_site(transform->profiled, instruction, exposed);
    Probe probe;
    if (site->share < 1 && ir_read_probe(instruction, &probe))
      ir_set_probe_factor(instruction, probe.factor * site->share);
  }
  CodeSize added = code_size_of_range(transform->profiled, first, instruction);
  size->all = count_subtract(size->all + added.all + (gap_has_allocas ? 0 : moved_allocas), 1);
  size->idle += added.idle;
  return NULL;
}

/* Keeps LLVM's inliner from treating a call as hot, and so from undoing a refusal. It takes a
 * call's threshold from this attribute, which unlike an option leaves alone the process's other
 * modules. */
static void restrain_call(const Transform *transform, LLVMValueRef call) {
  LLVMValueRef caller = transform->function;
  /* Under -Os, hot calls have no bonus to take away. */
  if (!ir_has_attribute(caller, ATTR_OPTSIZE) && !ir_has_attribute(caller, ATTR_MINSIZE) &&
      !shim_option_is_set(host_name(LLVM_HOT_CALL_THRESHOLD)))
    ir_set_call_attribute(call, ATTR_FUNCTION_INLINE_THRESHOLD,
                          arena_printf(transform->arena, "%d", PLAIN_THRESHOLD));
}

static Figure cost_figure(const Verdict *verdict) {
  if (verdict->has_cost)
    return (Figure){"cost", FIGURE_SIGNED, .number = verdict->cost};
  if (verdict->reason == REASON_ALWAYS_INLINE)
    return (Figure){"cost", FIGURE_WORD, .word = "always"};
  return (Figure){"cost", FIGURE_WORD,
                  .word = verdict->reason == REASON_NOT_INLINABLE ? "never" : "unknown"};
}

static void report(void *self, const Verdict *verdict) {
  Transform *transform = self;
  if (policy_binds_llvm(&transform->settings->policy, verdict))
    restrain_call(transform, verdict->site->call);
  Decision decision = {.action = verdict->is_promotion ? &promote_transformation.action
                                                       : &inline_transformation.action,
                       .subject = verdict->callee,
                       .location = verdict->site->location,
                       .count = verdict->count,
                       .done = reason_is_yes(verdict->reason),
                       .reason = reason_code(verdict->reason),
                       .text = reason_text(verdict->reason),
                       .detail = verdict->detail,
                       .callee = verdict->callee_guid,
                       .context = verdict->site->context,
                       .at = verdict->site->at};
  Figure *figure = decision.figures;
  if (verdict->is_promotion) {
    *figure++ = (Figure){"total", FIGURE_COUNT, .count = verdict->site_count};
  } else {
    *figure++ = cost_figure(verdict);
    *figure++ = (Figure){"threshold", FIGURE_SIGNED, .number = verdict->threshold};
  }
  *figure++ = (Figure){"size", FIGURE_COUNT, .count = verdict->size};
  *figure = (Figure){"budget", FIGURE_COUNT, .count = verdict->cap};
  log_report(transform->log, transform->function, &decision);
}

/* Before a link, it also notes the function's size for that. */
static InlinePolicy policy_for(const Transform *transform, uint64_t size) {
  const InlinePolicy *policy = &transform->settings->policy;
  uint64_t first_size;
  if (prof_first_size(transform->arena, transform->function, &first_size))
    return policy_at_link(policy, first_size);
  if (phase_is_prelink(transform->settings->phase))
    prof_set_first_size(transform->function, size);
  return *policy;
}

static bool inline_calls(Transform *transform) {
  if (!transform->settings->policy.inlines)
    return false;
  FunctionOutcome *outcome = transform->outcome;
  LLVMValueRef first = LLVMGetFirstInstruction(LLVMGetEntryBasicBlock(transform->function));
  CodeSize size = code_size_of_range(transform->profiled, first, NULL);
  outcome->size_before = size.all;
  InlinePolicy policy = policy_for(transform, outcome->size_before);
  InlineHost host = {transform, size_of, cost, inline_call, promote_call, report};
  InlineJob job = {.policy = &policy,
                   .host = &host,
                   .contexts = &transform->profiled->index->contexts,
                   .function = transform->profiled->guid,
                   .size = size,
                   .bisect_limit = transform->log->bisect_limit};
  inline_function(transform->arena, &job, inline_stack_call_sites(transform->profiled));
  FOR_EACH_IN_FUNCTION (instruction, transform->function)
    if (call_forces_missing_features(transform, instruction))
      ir_forbid_inlining(instruction);
  transform->log->bisect_limit = job.bisect_limit;
  code_size_forget(transform->profiled->index, transform->function);
  outcome->size_after = job.size.all;
  outcome->spent = job.spent;
  outcome->cap = job.cap;
  imports_want(LLVMGetGlobalParent(transform->function), &job.imports);
  return true;
}

const Transformation inline_transformation = {
    {"inline", "inlined into", true}, inline_calls, .needs_no_counts = true};
