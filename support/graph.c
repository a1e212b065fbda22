/* No walk here recurses: a generated function can be one chain of 100,000 blocks. */
#include "support/graph.h"

#include <string.h>

static uint32_t *no_indexes(Arena *arena, uint32_t count) {
  return memset(NEW_ARRAY(arena, uint32_t, count), 0xff, count * sizeof(uint32_t));
}

Graph graph_build(Arena *arena, uint32_t node_count, const Edges *edges) {
  Graph graph = {node_count, edges->count, NEW_ARRAY(arena, Edge, edges->count),
                 NEW_ARRAY(arena, uint32_t, (size_t)node_count + 1)};
  for (uint32_t e = 0; e < edges->count; e++)
    graph.first[edges->items[e].from]++;
  for (uint32_t node = 0; node < node_count; node++)
    graph.first[node + 1] += graph.first[node];
  for (uint32_t e = edges->count; e-- > 0;)
    graph.edges[--graph.first[edges->items[e].from]] = edges->items[e];
  return graph;
}

Graph graph_reverse(Arena *arena, const Graph *graph) {
  Edges reversed = {0};
  vec_reserve(arena, &reversed, graph->edge_count);
  for (uint32_t e = 0; e < graph->edge_count; e++)
    vec_push(arena, &reversed, (Edge){graph->edges[e].to, graph->edges[e].from});
  return graph_build(arena, graph->node_count, &reversed);
}

void graph_postorder(Arena *arena, const Graph *graph, uint32_t start, bool *seen, Indexes *order) {
  typedef struct Visit {
    uint32_t node, next_edge;
  } Visit;
  if (seen[start])
    return;
  VEC(Visit) path = {0};
  seen[start] = true;
  vec_push(arena, &path, (Visit){start, graph->first[start]});
  while (path.count) {
    Visit *visit = &path.items[path.count - 1];
    if (visit->next_edge == graph->first[visit->node + 1]) {
      vec_push(arena, order, visit->node);
      path.count--;
      continue;
    }
    uint32_t next = graph->edges[visit->next_edge++].to;
    if (!seen[next]) {
      seen[next] = true;
      vec_push(arena, &path, (Visit){next, graph->first[next]});
    }
  }
}

static uint32_t common_dominator(const uint32_t *dominator, const uint32_t *rank, uint32_t a,
                                 uint32_t b) {
  while (a != b) {
    if (rank[a] < rank[b])
      a = dominator[a];
    else
      b = dominator[b];
  }
  return a;
}

/* The iterative algorithm of Cooper, Harvey and Kennedy. */
uint32_t *graph_dominators(Arena *arena, const Graph *graph, uint32_t root) {
  Indexes order = {0};
  graph_postorder(arena, graph, root, NEW_ARRAY(arena, bool, graph->node_count), &order);
  uint32_t *rank = NEW_ARRAY(arena, uint32_t, graph->node_count);
  for (uint32_t i = 0; i < order.count; i++)
    rank[order.items[i]] = i;

  Graph predecessors = graph_reverse(arena, graph);
  uint32_t *dominator = no_indexes(arena, graph->node_count);
  dominator[root] = root;
  for (bool changed = true; changed;) {
    changed = false;
    for (uint32_t i = order.count; i-- > 0;) {
      uint32_t node = order.items[i], best = NO_INDEX;
      if (node == root)
        continue;
      for (uint32_t e = predecessors.first[node]; e < predecessors.first[node + 1]; e++) {
        uint32_t other = predecessors.edges[e].to;
        if (dominator[other] != NO_INDEX)
          best = best == NO_INDEX ? other : common_dominator(dominator, rank, best, other);
      }
      changed |= dominator[node] != best;
      dominator[node] = best;
    }
  }
  dominator[root] = NO_INDEX;
  return dominator;
}

uint32_t *graph_distances(Arena *arena, const Graph *graph, uint32_t start) {
  uint32_t *distance = no_indexes(arena, graph->node_count);
  Indexes queue = {0};
  distance[start] = 0;
  vec_push(arena, &queue, start);
  for (uint32_t i = 0; i < queue.count; i++) {
    uint32_t node = queue.items[i];
    for (uint32_t e = graph->first[node]; e < graph->first[node + 1]; e++) {
      uint32_t next = graph->edges[e].to;
      if (distance[next] == NO_INDEX) {
        distance[next] = distance[node] + 1;
        vec_push(arena, &queue, next);
      }
    }
  }
  return distance;
}

bool *graph_reach(Arena *arena, const Graph *graph, uint32_t start) {
  bool *seen = NEW_ARRAY(arena, bool, graph->node_count);
  Indexes order = {0};
  for (uint32_t e = graph->first[start]; e < graph->first[start + 1]; e++)
    graph_postorder(arena, graph, graph->edges[e].to, seen, &order);
  return seen;
}
