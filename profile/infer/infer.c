#include "profile/infer/infer.h"

#include "profile/infer/problem.h"
#include "support/count.h"

/* Leaves room for the solver's sums, and for the flow that spreading sends round loops. */
static const uint64_t MAX_TOTAL = (uint64_t)1 << 54;

/* Returns what the samples were divided by. */
static uint64_t shrink_samples(Problem *problem) {
  __uint128_t total = 0;
  for (uint32_t block = 0; block < problem->exit; block++)
    total += problem->samples[block].count;
  uint64_t divisor = (uint64_t)(total / MAX_TOTAL) + 1;
  for (uint32_t block = 0; block < problem->exit; block++) {
    uint64_t *count = &problem->samples[block].count;
    *count = *count ? count_max(*count / divisor, 1) : 0;
  }
  return divisor;
}

Flow infer_flow(Arena *arena, const Graph *cfg, const BlockSample *samples) {
  Flow flow = {NEW_ARRAY(arena, uint64_t, cfg->node_count),
               NEW_ARRAY(arena, uint64_t, cfg->edge_count)};
  Arena scratch = {0};
  Problem problem = problem_from_cfg(&scratch, cfg, samples);
  uint64_t divisor = shrink_samples(&problem);
  fit_flow(&problem);
  connect_flow(&problem);
  spread_flow(&problem);
  connect_flow(&problem); /* spreading a single unit may have taken it away from a loop */

  for (uint32_t block = 0; block < cfg->node_count; block++) {
    flow.blocks[block] = count_multiply(outflow(&problem, block), divisor);
    for (uint32_t i = 0; i < graph_degree(cfg, block); i++)
      flow.edges[cfg->first[block] + i] =
          count_multiply(problem.flow[problem.graph.first[block] + i], divisor);
  }
  arena_free(&scratch);
  return flow;
}
