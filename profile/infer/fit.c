/* Each block is two nodes, `in` and `out`, and is taken to carry its sampled count already: a
 * supply at `out` and a demand at `in`. Flow on the CFG's edges settles these for next to nothing.
 * What is left over must raise or lower some block's count, at a price. */
#include "profile/infer/problem.h"

#include "profile/infer/min_cost_flow.h"

/* The price of one unit. Optimisation loses a probe's samples more often than it adds to them, so
 * raising a count is cheaper than lowering it. The entry is the reverse: its count scales the whole
 * function. A return is cheaper still, as every tail call leaves without passing its probe. An edge
 * costs a little, so that no flow circles for free. A hint outweighs the length of a path, but no
 * sample. */
enum {
  COST_EDGE = 1,
  COST_AGAINST_HINT = 50,
  COST_RAISE = 1000,
  COST_RAISE_ZERO = 1100,
  COST_RAISE_RETURN = 500,
  COST_LOWER = 2000,
  COST_RAISE_ENTRY = 4000,
  COST_LOWER_ENTRY = 1000,
  COST_UNLIKELY_EDGE = 1000000,
};

static uint32_t in(uint32_t block) {
  return 2 * block;
}

static uint32_t out(uint32_t block) {
  return 2 * block + 1;
}

static bool returns(const Problem *problem, uint32_t block) {
  const Graph *graph = &problem->graph;
  return graph_degree(graph, block) == 1 && graph->edges[graph->first[block]].to == problem->exit &&
         !problem->samples[block].rare;
}

int64_t raise_cost(const Problem *problem, uint32_t block) {
  BlockSample sample = problem->samples[block];
  if (!sample.known)
    return 0;
  if (!block)
    return COST_RAISE_ENTRY;
  if (returns(problem, block))
    return COST_RAISE_RETURN;
  return sample.count ? COST_RAISE : COST_RAISE_ZERO;
}

int64_t lower_cost(uint32_t block) {
  return block ? COST_LOWER : COST_LOWER_ENTRY;
}

int64_t edge_cost(const Problem *problem, uint32_t edge) {
  if (problem->unlikely[edge])
    return COST_UNLIKELY_EDGE;
  return is_against_hint(problem, edge) ? COST_AGAINST_HINT : COST_EDGE;
}

static void add_arc(const Problem *problem, Network *network, uint32_t from, uint32_t to,
                    int64_t capacity, int64_t cost) {
  vec_push(problem->arena, &network->arcs, (Arc){from, to, capacity, cost, 0});
}

void fit_flow(Problem *problem) {
  const Graph *graph = &problem->graph;
  Network network = {.node_count = 2 * graph->node_count};
  network.supply = NEW_ARRAY(problem->arena, int64_t, network.node_count);
  for (uint32_t e = 0; e < graph->edge_count; e++)
    add_arc(problem, &network, out(graph->edges[e].from), in(graph->edges[e].to), FLOW_UNLIMITED,
            edge_cost(problem, e));
  add_arc(problem, &network, in(problem->exit), in(0), FLOW_UNLIMITED, 0);

  for (uint32_t block = 0; block < problem->exit; block++) {
    int64_t count = (int64_t)problem->samples[block].count;
    network.supply[out(block)] = count;
    network.supply[in(block)] = -count;
    add_arc(problem, &network, in(block), out(block), FLOW_UNLIMITED, raise_cost(problem, block));
    if (count)
      add_arc(problem, &network, out(block), in(block), count, lower_cost(block));
  }

  /* This cannot fail: lowering every count to zero is a solution. */
  min_cost_flow(problem->arena, &network);
  for (uint32_t e = 0; e < graph->edge_count; e++)
    problem->flow[e] = (uint64_t)network.arcs.items[e].flow;
}
