#include "pass/transform/merges.h"

#include "pass/transform/machine_paths.h"
#include "pass/transform/transform.h"
#include "support/count.h"

/* Its value is the hot count. */
static const char MARK[] = "afdo-merges";

enum {
  MAX_SIZE = 12,
  MIN_TAKEN_PERCENT = 70, /* the rest of the runs leave the copy by one more jump */
};

static bool mark_merges(Transform *transform) {
  if (!transform_precedes_fast_x86_64(transform))
    return false;
  const FunctionCounts *counts = transform_counts(transform);
  const Graph *graph = &counts->cfg.graph;
  uint32_t *hot_ways = NEW_ARRAY(transform->arena, uint32_t, graph->node_count);
  uint64_t merges = 0, hottest = 0;
  for (uint32_t e = 0; e < graph->edge_count; e++) {
    uint32_t block = graph->edges[e].to;
    if (transform_is_hot(transform, counts->flow.edges[e]) && ++hot_ways[block] == 2) {
      merges++;
      hottest = count_max(hottest, counts->flow.blocks[block]);
    }
  }
  Decision decision = {.action = &clone_merges_transformation.action,
                       .subject = str_from("merges"),
                       .count = hottest,
                       .done = true,
                       .reason = "hot-ways",
                       .text = "hot paths meet",
                       .figures = {{"merges", FIGURE_COUNT, .count = merges}}};
  if (merges && log_decide(transform->log, transform->function, decision))
    ir_set_mark(transform->function, MARK,
                arena_printf(transform->arena, "%" PRIu64, transform->settings->policy.hot_count));
  return false;
}

const Transformation clone_merges_transformation = {
    .action = {.name = "clone-merges", .phrase = "cloned in"},
    .run = mark_merges,
    .is_optional = true};

static bool jumps_anyway(const ShimBlockFacts *block, uint64_t jumps) {
  (void)jumps;
  ShimMachineEdge edge = machine_paths_likeliest_edge(block);
  return block->returns || block->indirect_targets ||
         (edge.to && edge.to != block->fall.to &&
          edge.count >= count_scale(block->count, MIN_TAKEN_PERCENT, 100));
}

bool merges_clone(LLVMValueRef function, ShimMachineCode *code) {
  PathRule rule = {
      .action = &clone_merges_transformation.action, .max_size = MAX_SIZE, .ends_at = jumps_anyway};
  return str_to_number(ir_mark_value(function, MARK), UINT64_MAX, &rule.min_count) &&
         machine_paths_copy(function, code, &rule);
}
