/* The counts of a CFG's edges, as far as the profile's edges between probes tell them.
 *
 * The profile says which probe ran after which. Blocks that had no probe in the recorded binary may
 * lie between. An edge of the CFG is measured if it alone leads to some of those next probes, and
 * nothing else comes through it. */
#ifndef AFDO_PASS_TRANSFORM_MEASURED_EDGES_H
#define AFDO_PASS_TRANSFORM_MEASURED_EDGES_H

#include "pass/match/inline_stack.h"
#include "profile/infer/infer.h"

/* What one site says of the branch that ends a block, and of the unsampled ones behind that. */
typedef struct MeasuredBranch {
  uint32_t block;
  uint64_t key; /* of the site; it outlasts changes to the code */
  bool fits;    /* the code has a way to the site's probes; otherwise it has no edges */
  EdgeSamples edges;
} MeasuredBranch;

typedef VEC(MeasuredBranch) MeasuredBranches;

/* In layout order. The counts are shares of the blocks' samples. */
MeasuredBranches measured_edges_find(FunctionProfile *profiled, const IrCfg *cfg,
                                     const BlockSample *samples);

/* Those of the sites in FunctionProfile.honoured_edges. */
EdgeSamples measured_edges_honoured(FunctionProfile *profiled, const IrCfg *cfg,
                                    const BlockSample *samples);

#endif
