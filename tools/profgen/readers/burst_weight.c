#include "tools/profgen/readers/burst_weight.h"

#include "support/count.h"

#include <stdio.h>
#include <stdlib.h>

enum { SEEN_BITS = 15, LINE_BITS = 5 };

typedef struct Shape {
  uint32_t returns, places;
  uint64_t bytes;
} Shape;

static Shape shape_of(const volatile TraceEntry *entries, uint32_t count) {
  uint8_t seen[1 << SEEN_BITS] = {0};
  Shape shape = {0};
  CodeAddress at = 0;
  for (uint32_t i = 0; i < count; i++) {
    TraceEntry entry = entries[i];
    uint8_t *place = &seen[entry.from & ((1 << SEEN_BITS) - 1)];
    shape.places += !*place;
    *place = 1;
    shape.returns += entry_kind(entry) == ENTRY_RETURN;
    uint32_t length = entry_from(entry) - at;
    shape.bytes += length < 4096 ? length : 0;
    at = entry_to(entry);
  }
  return shape;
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
