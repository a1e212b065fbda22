/* A hot loop in a function that was entered too seldom to be sampled is a valid flow by itself. But
 * block frequencies are computed from the entry, through branch weights, and would call it cold. */
#include "profile/infer/problem.h"

#include "support/heap.h"

static uint64_t edge_length(const Problem *problem, uint32_t e) {
  if (problem->flow[e])
    return 1;
  if (problem->samples[problem->graph.edges[e].to].impossible)
    return 1ULL << 48;
  return problem->unlikely[e] ? 1ULL << 32 : 1 << 16;
}

/* For each node, the edge that ends its best path from the entry or, `backward`, the edge that
 * starts its best path to the exit. Good paths use edges that have flow already. */
static uint32_t *best_paths(const Problem *problem, bool backward) {
  const Graph *graph = &problem->graph;
  Arena *arena = problem->arena;
  Edges incident = {0}; /* from a node to the number of an edge that the search follows from it */
  for (uint32_t e = 0; e < graph->edge_count; e++)
    vec_push(arena, &incident, (Edge){backward ? graph->edges[e].to : graph->edges[e].from, e});
  Graph follow = graph_build(arena, graph->node_count, &incident);

  uint32_t *via = NEW_ARRAY(arena, uint32_t, graph->node_count);
  bool *settled = NEW_ARRAY(arena, bool, graph->node_count);
  Heap heap = {0};
  heap_push(arena, &heap, (HeapEntry){0, NO_INDEX, backward ? problem->exit : 0});
  while (heap.count) {
    HeapEntry nearest = heap_pop(&heap);
    if (settled[nearest.item])
      continue;
    settled[nearest.item] = true;
    via[nearest.item] = nearest.tie_break;
    for (uint32_t i = follow.first[nearest.item]; i < follow.first[nearest.item + 1]; i++) {
      uint32_t e = follow.edges[i].to;
      heap_push(arena, &heap,
                (HeapEntry){nearest.key + edge_length(problem, e), e,
                            backward ? graph->edges[e].from : graph->edges[e].to});
    }
  }
  return via;
}

static void mark_fed(const Problem *problem, uint32_t start, bool *fed, Indexes *stack) {
  const Graph *graph = &problem->graph;
  fed[start] = true;
  vec_push(problem->arena, stack, start);
  while (stack->count) {
    uint32_t node = vec_pop(stack);
    for (uint32_t e = graph->first[node]; e < graph->first[node + 1]; e++) {
      if (problem->flow[e] && !fed[graph->edges[e].to]) {
        fed[graph->edges[e].to] = true;
        vec_push(problem->arena, stack, graph->edges[e].to);
      }
    }
  }
}

void connect_flow(Problem *problem) {
  const Graph *graph = &problem->graph;
  bool *fed = NEW_ARRAY(problem->arena, bool, graph->node_count);
  Indexes stack = {0};
  mark_fed(problem, 0, fed, &stack);

  const uint32_t *from_entry = NULL, *to_exit = NULL;
  for (uint32_t block = 0; block < problem->exit; block++) {
    if (fed[block] || !outflow(problem, block))
      continue;
    if (!from_entry) {
      from_entry = best_paths(problem, false);
      to_exit = best_paths(problem, true);
    }
    for (uint32_t node = block; node != problem->exit; node = graph->edges[to_exit[node]].to)
      problem->flow[to_exit[node]]++;
    for (uint32_t node = block; node != 0; node = graph->edges[from_entry[node]].from) {
      problem->flow[from_entry[node]]++;
      if (!fed[node])
        mark_fed(problem, node, fed, &stack);
    }
  }
}
