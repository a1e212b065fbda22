#include "tools/profgen/readers/burst_weight.h"

#include "tools/profgen/readers/own_machine.h"

#include <math.h>

/* What a copy adds to the time of the code, in nanoseconds, on a Xeon of 2 GHz. These were fitted
 * to small loops and to the large programs of the benchmark. On another processor they are off, by
 * up to a factor that MOST_SLOWDOWN bounds. */
static const double PER_BRANCH = 1, PER_RETURN = 3, PER_COLD_BRANCH = 60, PER_DISPATCH = 40,
                    PER_TRANSLATION = 800;
static const double MOST_SLOWDOWN = 4, LEAST_BRANCH_NS = 0.5;
/* A tick that comes as the kernel is entered or left counts as user time. */
static const double SYSTEM_CALL_NS = 60;

/* What a burst costs besides the time that it measures: its two signals, the masks around each
 * system call, and what the program must then fetch and predict anew. */
static const double SIGNALS_NS = 15000, DETOUR_NS = 600, EVICTION_NS = 15;

/* A burst that is shorter says little, and would have a huge weight. */
static const double SHORTEST_NS = 6000;

/* The time of a burst of a few branches is mostly that of entering the copy, with cold caches. */
static const double MOST_BRANCH_NS = 10;

enum { SEEN_BYTES = 1 << 14, RETURN_STRIDE = 31 };

/* How many different branches there are, by the share of a table that they leave unmarked. */
static double count_places(const volatile TraceEntry *entries, uint32_t count) {
  uint8_t seen[SEEN_BYTES] = {0};
#pragma GCC unroll 8
  for (uint32_t i = 0; i < count; i++)
    seen[entries[i].from / OWN_CODE_ALIGNMENT % SEEN_BYTES] = 1;
  uint32_t marked = 0;
  for (uint32_t i = 0; i < SEEN_BYTES; i++)
    marked += seen[i];
  return SEEN_BYTES * -log1p(-(double)marked / (SEEN_BYTES + 1));
}

static double estimate_returns(const volatile TraceEntry *entries, uint32_t count) {
  uint32_t found = 0;
  for (uint32_t i = 0; i < count; i += RETURN_STRIDE)
    found += entry_kind(entries[i]) == ENTRY_RETURN;
  return (double)found * RETURN_STRIDE;
}

/* If short bursts keep coming for one reason, they are all that there is to know of that code, and
 * their errors cancel. So the floor then sinks. */
static double shortest_time(Scales *scales, const BurstHeader *header) {
  enum { NEW_CODE = CODE_ADDRESS_MASK + 1, WARMING_BURSTS = 8, MOST_REASONS = 1 << 16 };
  const BurstFacts *facts = &header->facts;
  if (!facts->was_stopped && facts->own_ns < facts->run_ns)
    return SHORTEST_NS;
  uint64_t reason = facts->was_stopped ? header->end & CODE_ADDRESS_MASK : NEW_CODE;
  if (scales->short_bursts.count >= MOST_REASONS && !map_find(&scales->short_bursts, reason))
    return SHORTEST_NS;
  double times = (double)map_slot(&scales->arena, &scales->short_bursts, reason)->number++;
  times /= facts->was_stopped ? 1 : WARMING_BURSTS;
  return SHORTEST_NS / (1 + times * times);
}

Weighing burst_weigh(Scales *scales, const BurstHeader *header,
                     const volatile TraceEntry *entries) {
  const BurstFacts *facts = &header->facts;
  uint32_t count = header->entry_count;
  double places = count_places(entries, count);
  double run = fmax(facts->run_ns - PER_TRANSLATION * facts->translations, facts->run_ns / 4.0);
  double added = PER_BRANCH * count + PER_RETURN * estimate_returns(entries, count) +
                 PER_COLD_BRANCH * places + PER_DISPATCH * facts->dispatches;
  double native = fmax(fmax(run - added, run / MOST_SLOWDOWN), LEAST_BRANCH_NS * count);
  double cost = (double)facts->own_ns + fmax(facts->run_ns - native, 0) + SIGNALS_NS +
                DETOUR_NS * facts->system_calls + EVICTION_NS * places;

  if (facts->was_stopped && native < SHORTEST_NS)
    native = fmin(native, MOST_BRANCH_NS * (count + 1));
  native += SYSTEM_CALL_NS * facts->system_calls;
  /* The bursts that new threads start with make up for the rest of one that a thread's end cut. */
  double span =
      facts->cut_short_at ? native * WHOLE_BURST / fmin(facts->cut_short_at, WHOLE_BURST) : native;
  if (span < SHORTEST_NS)
    span = fmax(span, shortest_time(scales, header));
  double weight = facts->odds ? facts->odds : (double)facts->stands_for_ns / span;
  return (Weighing){(uint64_t)fmin(fmax(weight * WEIGHT_SCALE + 0.5, 1), UINT32_MAX),
                    (uint64_t)cost};
}
