/* Minimum-cost flow with supplies and demands. */
#ifndef AFDO_PROFILE_INFER_MIN_COST_FLOW_H
#define AFDO_PROFILE_INFER_MIN_COST_FLOW_H

#include "support/vec.h"

#include <stdbool.h>

/* A capacity that no flow reaches: all supplies together must be less. */
#define FLOW_UNLIMITED (INT64_MAX / 2)

typedef struct Arc {
  uint32_t from, to;
  int64_t capacity;
  int64_t cost; /* of each unit, from 0 to 2^30 */
  int64_t flow; /* the result */
} Arc;

typedef struct Network {
  uint32_t node_count;
  int64_t *supply; /* of each node; negative for a demand. They sum to zero. */
  VEC(Arc) arcs;
} Network;

/* Sets each arc's flow so that every supply reaches a demand, at the least total cost. Returns
 * false if that is impossible. */
bool min_cost_flow(Arena *arena, Network *network);

#endif
