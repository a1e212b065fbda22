#include "profile/infer/problem.h"

#include "support/count.h"

/* An endless loop is left by longjmp, exit or a signal. The first of its blocks in postorder gets
 * the way out: all its successors lead back into the loop, so it is a latch. */
static Graph close_cfg(Arena *arena, const Graph *cfg, const Indexes *postorder) {
  uint32_t exit = cfg->node_count;
  Edges edges = {0};
  for (uint32_t e = 0; e < cfg->edge_count; e++)
    vec_push(arena, &edges, cfg->edges[e]);

  Graph predecessors = graph_reverse(arena, cfg);
  bool *can_leave = NEW_ARRAY(arena, bool, cfg->node_count);
  Indexes unused = {0};
  for (uint32_t block = 0; block < cfg->node_count; block++) {
    if (!graph_degree(cfg, block)) {
      vec_push(arena, &edges, (Edge){block, exit});
      graph_postorder(arena, &predecessors, block, can_leave, &unused);
    }
  }
  for (uint32_t i = 0; i < postorder->count; i++) {
    if (!can_leave[postorder->items[i]]) {
      vec_push(arena, &edges, (Edge){postorder->items[i], exit});
      graph_postorder(arena, &predecessors, postorder->items[i], can_leave, &unused);
    }
  }
  return graph_build(arena, exit + 1, &edges);
}

static bool *find_unlikely_edges(const Problem *problem, const Indexes *postorder) {
  const Graph *graph = &problem->graph;
  bool *rare = NEW_ARRAY(problem->arena, bool, graph->node_count);
  for (uint32_t i = 0; i < postorder->count; i++) {
    uint32_t block = postorder->items[i];
    bool only_rare_ahead = true;
    for (uint32_t e = graph->first[block]; e < graph->first[block + 1]; e++)
      only_rare_ahead &= rare[graph->edges[e].to];
    rare[block] =
        !problem->samples[block].count && (problem->samples[block].rare || only_rare_ahead);
  }

  bool *unlikely = NEW_ARRAY(problem->arena, bool, graph->edge_count);
  for (uint32_t block = 0; block < problem->exit; block++) {
    bool has_choice = false;
    for (uint32_t e = graph->first[block]; e < graph->first[block + 1]; e++)
      has_choice |= !rare[graph->edges[e].to];
    for (uint32_t e = graph->first[block]; e < graph->first[block + 1]; e++)
      unlikely[e] = has_choice && rare[graph->edges[e].to];
  }
  return unlikely;
}

Problem problem_from_cfg(Arena *arena, const Graph *cfg, const BlockSample *samples) {
  bool *reachable = NEW_ARRAY(arena, bool, cfg->node_count);
  Indexes postorder = {0};
  graph_postorder(arena, cfg, 0, reachable, &postorder);

  Problem problem = {arena, close_cfg(arena, cfg, &postorder), cfg->node_count, NULL, NULL, NULL};
  problem.samples = NEW_ARRAY(arena, BlockSample, problem.graph.node_count);
  for (uint32_t block = 0; block < cfg->node_count; block++) {
    problem.samples[block] = reachable[block] ? samples[block] : (BlockSample){.known = true};
    if (!problem.samples[block].known)
      problem.samples[block].count = 0;
  }
  problem.unlikely = find_unlikely_edges(&problem, &postorder);
  problem.flow = NEW_ARRAY(arena, uint64_t, problem.graph.edge_count);
  return problem;
}

bool is_against_hint(const Problem *problem, uint32_t edge) {
  const Graph *graph = &problem->graph;
  uint32_t from = graph->edges[edge].from, expected = problem->samples[from].expected;
  return expected && graph->edges[edge].to != graph->edges[graph->first[from] + expected - 1].to;
}

uint64_t outflow(const Problem *problem, uint32_t node) {
  uint64_t sum = 0;
  for (uint32_t e = problem->graph.first[node]; e < problem->graph.first[node + 1]; e++)
    sum = count_add(sum, problem->flow[e]);
  return sum;
}
