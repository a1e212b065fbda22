/* A cheapest flow sends everything down one of two unsampled arms, which would tell the optimiser
 * that the other never runs. So each region of unknown blocks that drains into a single block is
 * emptied and filled again, with an even split at every branch. Nothing outside it changes. */
#include "profile/infer/problem.h"

#include "support/count.h"

/* Flow that circles in an unknown loop halves with each sweep. After these, it is sent out. */
enum { EVEN_SWEEPS = 64 };

/* Regions can overlap, as where each of thousands of checks jumps into one chain of clean-ups. Once
 * the searches have met this many times the CFG's edges, each further one gives up after this many
 * edges beyond its head's own arms. */
enum { SEARCH_EFFORT = 64 };

typedef struct Spreader {
  Problem *problem;
  bool *open;      /* by edge: flow may be moved onto it */
  uint32_t *join;  /* by node: its immediate post-dominator over open edges */
  uint32_t *local; /* by node: its index in `region` */
  bool *done;      /* by node */
  Indexes region;  /* the head, then the unknown blocks, then the drain */
  bool head_is_inner;
  uint64_t effort_left; /* in edges */
} Spreader;

static bool is_unknown(const Problem *problem, uint32_t node) {
  return node != problem->exit && !problem->samples[node].known;
}

/* An edge without flow stays so if it is unlikely, goes against a hint, or leads only to blocks
 * that were measured as zero and that the fit has left so, but for a connecting unit. */
static void find_open_edges(Spreader *spreader) {
  const Problem *problem = spreader->problem;
  const Graph *graph = &problem->graph;
  bool *is_cold = NEW_ARRAY(problem->arena, bool, graph->node_count);
  for (uint32_t block = 0; block < problem->exit; block++)
    is_cold[block] = problem->samples[block].known && !problem->samples[block].count &&
                     outflow(problem, block) <= 1;
  Edges backward = {0};
  for (uint32_t e = 0; e < graph->edge_count; e++) {
    uint32_t to = graph->edges[e].to;
    bool leaves_endless_loop = to == problem->exit && graph_degree(graph, graph->edges[e].from) > 1;
    bool is_unlikely = problem->unlikely[e] || is_against_hint(problem, e);
    spreader->open[e] = problem->flow[e] || !(is_unlikely || is_cold[to] || leaves_endless_loop);
    if (spreader->open[e])
      vec_push(problem->arena, &backward, (Edge){to, graph->edges[e].from});
  }
  Graph reversed = graph_build(problem->arena, graph->node_count, &backward);
  spreader->join = graph_dominators(problem->arena, &reversed, problem->exit);
  for (uint32_t e = 0; e < graph->edge_count; e++) {
    uint32_t to = graph->edges[e].to;
    spreader->open[e] &= to == problem->exit || spreader->join[to] != NO_INDEX;
  }
}

static bool is_in_region(const Spreader *spreader, uint32_t node) {
  uint32_t local = spreader->local[node];
  return local < spreader->region.count && spreader->region.items[local] == node;
}

static void add_to_region(Spreader *spreader, uint32_t node) {
  if (is_in_region(spreader, node))
    return;
  spreader->local[node] = spreader->region.count;
  vec_push(spreader->problem->arena, &spreader->region, node);
}

/* Collects the unknown blocks behind `head`, up to its join. Fails unless they drain into one. An
 * inner head is one of them. Any other only feeds them, and its other edges stay as they are. */
static bool find_region(Spreader *spreader, uint32_t head, bool head_is_inner) {
  const Problem *problem = spreader->problem;
  const Graph *graph = &problem->graph;
  Indexes *region = &spreader->region;
  region->count = 0;
  spreader->head_is_inner = head_is_inner;
  add_to_region(spreader, head);
  uint32_t drain = NO_INDEX;
  spreader->effort_left =
      count_max(spreader->effort_left, (uint64_t)graph_degree(graph, head) * 2 + SEARCH_EFFORT);
  for (uint32_t i = 0; i < region->count; i++) {
    uint32_t node = region->items[i];
    if (spreader->effort_left < graph_degree(graph, node))
      return false;
    spreader->effort_left -= graph_degree(graph, node);
    for (uint32_t e = graph->first[node]; e < graph->first[node + 1]; e++) {
      uint32_t to = graph->edges[e].to;
      if (!spreader->open[e] || (to == head && head_is_inner))
        continue;
      if (to != head && to != spreader->join[head] && is_unknown(problem, to)) {
        add_to_region(spreader, to);
      } else if (i > 0 || head_is_inner) {
        if (to == head || (drain != NO_INDEX && drain != to))
          return false;
        drain = to;
      }
    }
  }
  if (drain != NO_INDEX)
    add_to_region(spreader, drain);
  return drain != NO_INDEX;
}

static bool is_region_edge(const Spreader *spreader, uint32_t e) {
  uint32_t to = spreader->problem->graph.edges[e].to;
  return spreader->open[e] && is_in_region(spreader, to) &&
         (spreader->head_is_inner || to != spreader->region.items[0]);
}

/* Moves what waits at a node on to its successors. The remainder, or everything if not `evenly`,
 * goes toward the drain, so the moving ends. */
static void pass_on(Spreader *spreader, uint32_t node, const uint32_t *distance, bool evenly,
                    uint64_t *waiting) {
  Problem *problem = spreader->problem;
  const Graph *graph = &problem->graph;
  uint32_t ways = 0, nearest = NO_INDEX, nearest_distance = NO_INDEX;
  for (uint32_t e = graph->first[node]; e < graph->first[node + 1]; e++) {
    if (!is_region_edge(spreader, e))
      continue;
    ways++;
    if (nearest == NO_INDEX || distance[spreader->local[graph->edges[e].to]] < nearest_distance) {
      nearest = e;
      nearest_distance = distance[spreader->local[graph->edges[e].to]];
    }
  }
  uint64_t amount = waiting[spreader->local[node]], each = evenly && ways ? amount / ways : 0;
  waiting[spreader->local[node]] = 0;
  for (uint32_t e = graph->first[node]; e < graph->first[node + 1]; e++) {
    if (!is_region_edge(spreader, e))
      continue;
    uint64_t part = each + (e == nearest ? amount - each * ways : 0);
    problem->flow[e] += part;
    waiting[spreader->local[graph->edges[e].to]] += part;
  }
}

/* Takes all flow off the region's edges. Returns what each node receives from outside. */
static uint64_t *empty_region(Spreader *spreader, Arena *arena, const Graph *local,
                              const Indexes *edges) {
  uint64_t *waiting = NEW_ARRAY(arena, uint64_t, local->node_count);
  for (uint32_t e = 0; e < edges->count; e++) {
    uint64_t *flow = &spreader->problem->flow[edges->items[e]];
    waiting[local->edges[e].from] += *flow;
    waiting[local->edges[e].to] -= *flow;
    *flow = 0;
  }
  return waiting;
}

static void refill_region(Spreader *spreader, Arena *arena) {
  const Graph *graph = &spreader->problem->graph;
  const Indexes *region = &spreader->region;
  uint32_t drain = region->count - 1;
  Edges local_edges = {0};
  Indexes edges = {0};
  for (uint32_t i = 0; i < drain; i++) {
    for (uint32_t e = graph->first[region->items[i]]; e < graph->first[region->items[i] + 1]; e++) {
      if (is_region_edge(spreader, e)) {
        vec_push(arena, &local_edges, (Edge){i, spreader->local[graph->edges[e].to]});
        vec_push(arena, &edges, e);
      }
    }
  }
  Graph local = graph_build(arena, region->count, &local_edges);
  Graph reversed = graph_reverse(arena, &local);
  const uint32_t *distance = graph_distances(arena, &reversed, drain);
  Indexes postorder = {0};
  graph_postorder(arena, &local, 0, NEW_ARRAY(arena, bool, region->count), &postorder);

  uint64_t *waiting = empty_region(spreader, arena, &local, &edges);
  bool moved = true;
  for (unsigned sweep = 0; moved; sweep++) {
    moved = false;
    for (uint32_t i = postorder.count; i-- > 0;) {
      if (postorder.items[i] != drain && waiting[postorder.items[i]]) {
        pass_on(spreader, region->items[postorder.items[i]], distance, sweep < EVEN_SWEEPS,
                waiting);
        moved = true;
      }
    }
  }
  for (uint32_t i = 0; i < drain; i++)
    spreader->done[region->items[i]] = true;
}

/* The cases of a switch that share a block cannot be told apart either. */
static void level_parallel_edges(Problem *problem) {
  const Graph *graph = &problem->graph;
  uint64_t *left = NEW_ARRAY(problem->arena, uint64_t, graph->node_count);
  uint32_t *ways = NEW_ARRAY(problem->arena, uint32_t, graph->node_count);
  for (uint32_t node = 0; node < problem->exit; node++) {
    for (uint32_t e = graph->first[node]; e < graph->first[node + 1]; e++) {
      left[graph->edges[e].to] += problem->flow[e];
      ways[graph->edges[e].to]++;
    }
    for (uint32_t e = graph->first[node + 1]; e-- > graph->first[node];) {
      uint32_t to = graph->edges[e].to;
      problem->flow[e] = left[to] / ways[to]--;
      left[to] -= problem->flow[e];
    }
  }
}

void spread_flow(Problem *problem) {
  const Graph *graph = &problem->graph;
  Arena *arena = problem->arena;
  Spreader spreader = {
      .problem = problem,
      .open = NEW_ARRAY(arena, bool, graph->edge_count),
      .local = NEW_ARRAY(arena, uint32_t, graph->node_count),
      .done = NEW_ARRAY(arena, bool, graph->node_count),
      .effort_left = (uint64_t)graph->edge_count * SEARCH_EFFORT,
  };
  find_open_edges(&spreader);

  Indexes postorder = {0};
  graph_postorder(arena, graph, 0, NEW_ARRAY(arena, bool, graph->node_count), &postorder);
  for (uint32_t i = postorder.count; i-- > 0;) {
    uint32_t head = postorder.items[i];
    if (graph_degree(graph, head) < 2 || spreader.done[head] || !outflow(problem, head))
      continue;
    if (!(is_unknown(problem, head) && find_region(&spreader, head, true)) &&
        !find_region(&spreader, head, false))
      continue;
    Arena scratch = {0};
    refill_region(&spreader, &scratch);
    arena_free(&scratch);
  }
  level_parallel_edges(problem);
}
