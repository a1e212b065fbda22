/* Turns sampled block counts, which are noisy and incomplete, into a flow through the CFG.
 *
 * In the result, a block's count equals the sum of its incoming edges (but for the entry) and of
 * its outgoing edges (but for exits, and the blocks of endless loops). Each block with a count is
 * reached from the entry by edges with counts. Among such flows it is close to the samples, and
 * where no sample decides between paths it follows a hint, or else treats them alike. */
#ifndef AFDO_PROFILE_INFER_INFER_H
#define AFDO_PROFILE_INFER_INFER_H

#include "support/graph.h"

typedef struct BlockSample {
  uint64_t count;
  bool known;
  bool rare;         /* unless sampled: it handles an exception, or never returns */
  bool impossible;   /* it makes no call, and to reach its end is undefined */
  uint32_t expected; /* 1 + the index of the successor that a hint favours, or 0 */
} BlockSample;

typedef struct Flow {
  uint64_t *blocks, *edges;
} Flow;

Flow infer_flow(Arena *arena, const Graph *cfg, const BlockSample *samples);

typedef struct EdgeSample {
  uint32_t edge;
  uint64_t count;
} EdgeSample;

typedef VEC(EdgeSample) EdgeSamples;

/* The same, where some edges were measured too. Each weighs as much as a block's sample. */
Flow infer_flow_with_edges(Arena *arena, const Graph *cfg, const BlockSample *samples,
                           EdgeSamples edges);

#endif
