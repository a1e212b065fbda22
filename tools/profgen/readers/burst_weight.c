#include "tools/profgen/readers/burst_weight.h"

#include "support/count.h"

#include <stdio.h>
#include <stdlib.h>

enum { SEEN_BYTES = 1 << 14 };

typedef struct Shape {
  uint32_t returns, places;
  uint64_t bytes;
} Shape;

static Shape shape_of(const volatile TraceEntry *entries, uint32_t count) {
  uint8_t seen[SEEN_BYTES] = {0};
  uint32_t returns = 0, marked = 0;
#pragma GCC unroll 8
  for (uint32_t i = 0; i < count; i++)
    seen[entries[i].from % SEEN_BYTES] = 1;
  for (uint32_t i = 0; i < count; i += 31)
    returns += 31 * (entries[i].from >> CODE_ADDRESS_BITS == ENTRY_RETURN);
  for (uint32_t i = 0; i < SEEN_BYTES; i++)
    marked += seen[i];
  return (Shape){returns, marked, 0};
}

Weighing burst_weigh(Scales *scales, const BurstHeader *header,
                     const volatile TraceEntry *entries) {
  (void)scales;
  const BurstFacts *facts = &header->facts;
  Shape shape = shape_of(entries, header->entry_count);
  if (getenv("DUMP"))
    fprintf(stderr,
            "BURST n %u run %u own %u disp %u tr %u sys %u ret %u places %u bytes %lu stands %lu "
            "odds %u cut %u stop %d\n",
            header->entry_count, facts->run_ns, facts->own_ns, facts->dispatches,
            facts->translations, facts->system_calls, shape.returns, shape.places, shape.bytes,
            facts->stands_for_ns, facts->odds, facts->cut_short_at, facts->was_stopped);
  uint64_t native = count_max(facts->run_ns / 2, 2000);
  return (Weighing){count_max(facts->stands_for_ns * WEIGHT_SCALE / native, 1), native,
                    facts->run_ns / 2 + facts->own_ns};
}
