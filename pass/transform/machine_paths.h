/* Puts a copy of the code that a jump leads to in the place of that jump. It is the code
 * generator's half of `dispatch.c` and `merges.c`.
 *
 * By then registers are allocated, so a copy needs no phi and cannot cause a spill, and no later
 * pass folds the copies together. Probes are copied with their code, and a recording adds them up.
 */
#ifndef AFDO_PASS_TRANSFORM_MACHINE_PATHS_H
#define AFDO_PASS_TRANSFORM_MACHINE_PATHS_H

#include "pass/report/decision.h"
#include "pass/shim/machine_copies.h"

typedef struct PathRule {
  const Action *action;
  unsigned max_size; /* of a path, in instructions */
  uint64_t min_count;
  /* Whether a path is complete with this block, if it is reached by a jump of this count. */
  bool (*ends_at)(const ShimBlockFacts *block, uint64_t jumps);
} PathRule;

/* From each jump that ran `min_count` times, follows the likeliest edges, and copies the path if it
 * ends in time. Reports what it has done in a remark, and returns whether it has done anything. */
bool machine_paths_copy(LLVMValueRef function, ShimMachineCode *code, const PathRule *rule);

/* It leads nowhere if the block returns, or jumps indirectly. */
ShimMachineEdge machine_paths_likeliest_edge(const ShimBlockFacts *block);

#endif
