/* A directed graph over numbered nodes: a function's CFG, or a module's calls.
 *
 * Edges are numbered in the order of their sources, so the edges of a CFG block are consecutive and
 * in the order of its terminator's successors. Parallel edges are kept. In a CFG, node 0 is the
 * entry. */
#ifndef AFDO_SUPPORT_GRAPH_H
#define AFDO_SUPPORT_GRAPH_H

#include "support/vec.h"

#include <stdbool.h>

#define NO_INDEX UINT32_MAX

typedef struct Edge {
  uint32_t from, to;
} Edge;

typedef VEC(Edge) Edges;

typedef struct Graph {
  uint32_t node_count, edge_count;
  Edge *edges;
  uint32_t *first; /* node n's edges are first[n] up to first[n + 1] */
} Graph;

/* Edges may come in any order. Those of one node keep their order. */
Graph graph_build(Arena *arena, uint32_t node_count, const Edges *edges);

/* The same graph with every edge turned round. */
Graph graph_reverse(Arena *arena, const Graph *graph);

static inline uint32_t graph_degree(const Graph *graph, uint32_t node) {
  return graph->first[node + 1] - graph->first[node];
}

/* Walks from `start` to every node that is not yet `seen`, marks those, and appends them to
 * `order` with each node after its descendants. */
void graph_postorder(Arena *arena, const Graph *graph, uint32_t start, bool *seen, Indexes *order);

/* For each node, whether one edge or more lead to it from `start`. */
bool *graph_reach(Arena *arena, const Graph *graph, uint32_t start);

/* For each node, its immediate dominator from `root`; NO_INDEX for the root and the unreachable. */
uint32_t *graph_dominators(Arena *arena, const Graph *graph, uint32_t root);

/* For each node, the number of edges on the shortest path from `start`, or NO_INDEX. */
uint32_t *graph_distances(Arena *arena, const Graph *graph, uint32_t start);

#endif
