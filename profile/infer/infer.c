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

/* Each such edge gets a block in its middle. Those and their own edges are numbered last. */
Flow infer_flow_with_edges(Arena *arena, const Graph *cfg, const BlockSample *samples,
                           EdgeSamples edges) {
  if (!edges.count)
    return infer_flow(arena, cfg, samples);
  Arena scratch = {0};
  BlockSample *all = NEW_ARRAY(&scratch, BlockSample, (size_t)cfg->node_count + edges.count);
  for (uint32_t block = 0; block < cfg->node_count; block++)
    all[block] = samples[block];
  Edges split = {0};
  vec_reserve(&scratch, &split, (size_t)cfg->edge_count + edges.count);
  for (uint32_t e = 0; e < cfg->edge_count; e++)
    vec_push(&scratch, &split, cfg->edges[e]);
  for (uint32_t i = 0; i < edges.count; i++) {
    uint32_t middle = cfg->node_count + i, to = split.items[edges.items[i].edge].to;
    all[middle] = (BlockSample){.count = edges.items[i].count, .known = true};
    split.items[edges.items[i].edge].to = middle;
    vec_push(&scratch, &split, (Edge){middle, to});
  }
  Graph graph = graph_build(&scratch, cfg->node_count + edges.count, &split);
  Flow flow = infer_flow(arena, &graph, all);
  arena_free(&scratch);
  return flow;
}
