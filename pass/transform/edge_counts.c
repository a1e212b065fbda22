/* Makes inference keep to the measured edges of a branch, where the counts of blocks have misled
 * it. The usual case is the trip count of a loop that has lost some of its probes:
 *
 *   if (n)                     100 runs
 *     do work(); while (--n);  900 runs: 100 entries of 9 rounds, or 1 of 900?
 *
 * It changes no code. */
#include "pass/transform/measured_edges.h"
#include "pass/transform/transform.h"
#include "support/count.h"

/* Sampling explains a difference of a few runs, or of a small part of an edge's count. */
enum { NOISE_RUNS = 8, NOISE_PARTS = 4 };

/* The edge that inference has most wrong beyond noise, or NULL. */
static const EdgeSample *worst_edge(const MeasuredBranch *branch, Flow flow) {
  const EdgeSample *worst = NULL;
  uint64_t worst_excess = 0;
  for (uint32_t i = 0; i < branch->edges.count; i++) {
    const EdgeSample *edge = &branch->edges.items[i];
    uint64_t low = count_min(edge->count, flow.edges[edge->edge]);
    uint64_t high = count_max(edge->count, flow.edges[edge->edge]);
    uint64_t excess = count_subtract(high - low, NOISE_RUNS + high / NOISE_PARTS);
    if (excess > worst_excess) {
      worst = edge;
      worst_excess = excess;
    }
  }
  return worst;
}

static bool honour_edges(Transform *transform) {
  FunctionProfile *profiled = transform->profiled;
  const FunctionCounts *counts = transform_counts(transform);
  MeasuredBranches branches = measured_edges_find(profiled, &counts->cfg, counts->samples);
  for (const MeasuredBranch *branch = branches.items; branch < branches.items + branches.count;
       branch++) {
    LLVMValueRef terminator = LLVMGetBasicBlockTerminator(counts->cfg.blocks[branch->block]);
    const EdgeSample *worst = worst_edge(branch, counts->flow);
    if ((branch->fits && !worst) || counts_are_settled(profiled, terminator))
      continue;
    Decision decision = {.action = &edge_counts_transformation.action,
                         .subject = str_from("edges"),
                         .location = LLVMInstructionGetDebugLoc(terminator),
                         .count = counts->samples[branch->block].count,
                         .reason = "no-path",
                         .text = "the code has no way to the probes that ran next"};
    if (worst) {
      decision.done = true;
      decision.reason = "measured";
      decision.text = "the counts of blocks would give other counts";
      decision.figures[0] = (Figure){"measured", FIGURE_COUNT, .count = worst->count};
      decision.figures[1] =
          (Figure){"inferred", FIGURE_COUNT, .count = counts->flow.edges[worst->edge]};
    }
    if (log_decide(transform->log, transform->function, decision))
      map_slot(&profiled->arena, &profiled->honoured_edges, branch->key);
  }
  return profiled->honoured_edges.count;
}

const Transformation edge_counts_transformation = {
    .action = {.name = "edge-counts", .phrase = "taken as measured in"}, .run = honour_edges};
