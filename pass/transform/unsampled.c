#include "pass/transform/unsampled.h"

#include "pass/ir/prof.h"
#include "pass/session/session.h"
#include "support/count.h"

enum {
  /* Samples come in bursts, so fewer than these may all be of one moment. */
  ENOUGH_FOR_BRANCH = 64,
  ENOUGH_FOR_FUNCTION = 16,
  /* The cases of a switch are kinds of work, and one training seldom has them all. Those without
   * samples together get this part of the switch's count. */
  UNSEEN_CASES_DIVISOR = 64,
  /* LLVM's rule without a profile: a call is cold if it runs in under 2% of its function's runs. */
  RARE_CALL_DIVISOR = 50,
};

/* The chance of a block is how often it would run, if other work came that way once. A way that
 * many runs never took starts lower, and a loop raises it. */
static const double CHANCE_OF_REFUTED = 1.0 / 8, TRIPS = 16;

void unsampled_prepare_module(ModuleIndex *index, const TransformSettings *settings) {
  Summary summary = summary_copy(&index->arena, &index->profile.summary);
  if (settings->is_neutral) {
    /* LLVM would take the least counts for cold. */
    for (uint32_t i = 0; i < summary.entries.count; i++)
      if (summary.entries.items[i].cutoff >= COLD_CUTOFF)
        summary.entries.items[i].min_count = 0;
    shim_set_option(host_name(LLVM_SIZE_BY_PROFILE), "false");
  }
  if (prof_summary_kind(index->module) == SUMMARY_NONE)
    prof_add_summary(&index->arena, index->module, &summary, index->profile.kind.partial);
  host_patch_for_samples();
  shim_refresh_summary(settings->analyses, index->module);
}

void unsampled_set_apart(Transform *transform) {
  LLVMValueRef function = transform->function;
  transform->outcome->annotated = true;
  if (transform->settings->is_neutral) {
    shim_set_section_prefix(function, "unlikely");
    ir_set_mark(function, UNSEEN_ATTRIBUTE, "");
    return;
  }
  prof_set_entry_count(transform->arena, function, 0);
  /* The verifier allows neither beside it. */
  if (!ir_has_attribute(function, ATTR_OPTNONE) && !ir_has_attribute(function, ATTR_OPTDEBUG))
    ir_set_attribute(function, ATTR_OPTSIZE, true);
}

/* -O2 too takes these for rare: handlers of exceptions, dead ends, and what __builtin_expect calls
 * unlikely. */
static bool is_rare_way(const FunctionCounts *counts, uint32_t edge) {
  const Graph *graph = &counts->cfg.graph;
  Edge way = graph->edges[edge];
  uint32_t expected = counts->samples[way.from].expected;
  return counts->samples[way.to].rare ||
         (expected && edge != graph->first[way.from] + expected - 1);
}

static bool is_refuted(const FunctionCounts *counts, uint32_t block) {
  return graph_degree(&counts->cfg.graph, block) == 2 &&
         counts->flow.blocks[block] >= ENOUGH_FOR_BRANCH;
}

/* By block. It is 1 for those that ran. */
static double *estimate_chances(Arena *arena, const FunctionCounts *counts) {
  const Graph *graph = &counts->cfg.graph;
  Indexes order = {0};
  graph_postorder(arena, graph, 0, NEW_ARRAY(arena, bool, graph->node_count), &order);
  bool *is_after = NEW_ARRAY(arena, bool, graph->node_count);
  bool *heads_loop = NEW_ARRAY(arena, bool, graph->node_count);
  for (uint32_t i = 0; i < order.count; i++) {
    for (uint32_t e = graph->first[order.items[i]]; e < graph->first[order.items[i] + 1]; e++)
      heads_loop[graph->edges[e].to] |= !is_after[graph->edges[e].to];
    is_after[order.items[i]] = true;
  }

  double *chances = NEW_ARRAY(arena, double, graph->node_count);
  for (uint32_t i = order.count; i--;) {
    uint32_t block = order.items[i], ways = 0;
    bool has_run = !block || counts->flow.blocks[block];
    chances[block] = has_run ? 1 : chances[block] * (heads_loop[block] ? TRIPS : 1);
    is_after[block] = false;
    for (uint32_t e = graph->first[block]; e < graph->first[block + 1]; e++)
      ways += !is_rare_way(counts, e);
    for (uint32_t e = graph->first[block]; e < graph->first[block + 1]; e++) {
      if (is_rare_way(counts, e) || !is_after[graph->edges[e].to])
        continue;
      double from_here = is_refuted(counts, block) ? CHANCE_OF_REFUTED : 1;
      chances[graph->edges[e].to] += has_run ? from_here : chances[block] / ways;
    }
  }
  return chances;
}

static void soften_branch(Arena *arena, const FunctionCounts *counts, uint32_t block) {
  const Graph *graph = &counts->cfg.graph;
  LLVMValueRef branch = LLVMGetBasicBlockTerminator(counts->cfg.blocks[block]);
  uint64_t *weights = is_refuted(counts, block) ? NULL : prof_read_branch_weights(arena, branch);
  uint32_t ways = graph_degree(graph, block);
  uint64_t runs = 0, unseen = 0;
  for (uint32_t i = 0; weights && i < ways; i++) {
    runs += weights[i];
    unseen += !weights[i] && !is_rare_way(counts, graph->first[block] + i);
  }
  if (!unseen)
    return;
  for (uint32_t i = 0; i < ways; i++)
    if (!weights[i] && !is_rare_way(counts, graph->first[block] + i))
      weights[i] = count_max(runs / UNSEEN_CASES_DIVISOR / unseen, 1);
  prof_set_counts(branch, prof_branch_weights(arena, ir_context(branch), weights, ways));
}

static bool is_uncounted_call(LLVMValueRef instruction) {
  return ir_is_call(instruction) && LLVMGetInstructionOpcode(instruction) != LLVMCallBr &&
         ir_direct_callee(instruction) && !prof_has_counts(instruction);
}

/* In a function with counts, a call without one is cold to LLVM's inliner. An inlinee's calls need
 * a better chance, as there may be many copies of them. */
static void soften_calls(FunctionProfile *profiled, LLVMBasicBlockRef block, double chance) {
  if (chance < CHANCE_OF_REFUTED)
    return;
  FOR_EACH_IN_BLOCK (call, block)
    if (is_uncounted_call(call) &&
        (chance >= 1 || inline_stack_frame(profiled, call).context == profiled->base))
      prof_set_call_count(call, 1);
}

bool unsampled_soften(Transform *transform) {
  if (!transform->settings->is_neutral)
    return true;
  const FunctionCounts *counts = transform_counts(transform);
  const double *chances = estimate_chances(transform->arena, counts);
  uint64_t largest = 0;
  for (uint32_t block = 0; block < counts->cfg.graph.node_count; block++) {
    largest = count_max(largest, counts->flow.blocks[block]);
    soften_branch(transform->arena, counts, block);
    soften_calls(transform->profiled, counts->cfg.blocks[block], chances[block]);
  }
  return largest >= count_min(ENOUGH_FOR_FUNCTION, transform->settings->policy.hot_count);
}

static void mark_rare_calls(ShimAnalyses *analyses, LLVMValueRef function) {
  LLVMBasicBlockRef entry = LLVMGetEntryBasicBlock(function);
  FOR_EACH_IN_FUNCTION (call, function) {
    LLVMBasicBlockRef block = LLVMGetInstructionParent(call);
    if (block != entry && is_uncounted_call(call) && !LLVMIsDeclaration(ir_direct_callee(call)) &&
        shim_block_frequency(analyses, block) <
            shim_block_frequency(analyses, entry) / RARE_CALL_DIVISOR)
      prof_set_call_cold(call);
  }
}

bool unsampled_mark_rare_calls(const PassRun *run) {
  const Session *session = session_of(run);
  if (!run->pipeline->optimizing || !session->path ||
      session->options.values[OPTION_UNSAMPLED].number != UNSAMPLED_NEUTRAL)
    return false;
  Arena arena = {0};
  uint64_t entries;
  FOR_EACH_DEFINITION (function, run->module)
    if (!prof_entry_count(&arena, function, &entries))
      mark_rare_calls(run->analyses, function);
  arena_free(&arena);
  return false;
}
