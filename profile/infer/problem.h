/* What the steps of the inference share. */
#ifndef AFDO_PROFILE_INFER_PROBLEM_H
#define AFDO_PROFILE_INFER_PROBLEM_H

#include "profile/infer/infer.h"

/* The function's CFG, closed by one more node, `exit`. Every reachable block has a path to it. The
 * edges to it come after a block's own, so those keep their order. */
typedef struct Problem {
  Arena *arena;
  Graph graph;
  uint32_t exit;
  BlockSample *samples; /* by node; unreachable blocks are known to be zero */
  bool *unlikely;       /* by edge: it leads only to rare blocks, and its source has a choice */
  uint64_t *flow;       /* by edge */
} Problem;

Problem problem_from_cfg(Arena *arena, const Graph *cfg, const BlockSample *samples);

/* Whether a hint favours another way out of the edge's source. */
bool is_against_hint(const Problem *problem, uint32_t edge);

/* The price of a unit more or less than a block's sample, and of a unit on an edge. */
int64_t raise_cost(const Problem *problem, uint32_t block);
int64_t lower_cost(uint32_t block);
int64_t edge_cost(const Problem *problem, uint32_t edge);

/* Finds the flow that differs least from the samples, at those prices. */
void fit_flow(Problem *problem);

/* Leads one unit from the entry to each loop that has flow of its own but receives none. */
void connect_flow(Problem *problem);

/* Shares flow evenly between paths that no sample tells apart. */
void spread_flow(Problem *problem);

uint64_t outflow(const Problem *problem, uint32_t node);

#endif
