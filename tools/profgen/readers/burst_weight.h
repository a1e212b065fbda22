/* How many executions each branch of a burst stands for.
 *
 * A timer finds slow code more often than fast code that runs just as often. So a burst is weighted
 * by the time that it stands for, over the time that its branches would have taken without the
 * sampler. docs/internals/sampler.md has the reasoning, and how that time is estimated. */
#ifndef AFDO_TOOLS_PROFGEN_READERS_BURST_WEIGHT_H
#define AFDO_TOOLS_PROFGEN_READERS_BURST_WEIGHT_H

#include "support/map.h"
#include "tools/profgen/raw/raw_samples.h"
#include "tools/sampler/channel.h"

typedef struct Weighing {
  uint64_t weight;  /* in WEIGHT_SCALE parts of an execution; at least 1 */
  uint64_t cost_ns; /* that the burst added to the thread's time */
} Weighing;

/* A zeroed one is ready. Free its arena. */
typedef struct Scales {
  Arena arena;
  Map short_bursts; /* how many there were, by where they had to end */
} Scales;

Weighing burst_weigh(Scales *scales, const BurstHeader *header, const volatile TraceEntry *entries);

#endif
