/* Divides a span of addresses evenly, so that a search among sorted items can start next to its
 * answer. The user fills `first`, and searches from a bucket's first item to the next one's. */
#ifndef AFDO_SUPPORT_BUCKETS_H
#define AFDO_SUPPORT_BUCKETS_H

#include "support/arena.h"

#include <stdint.h>

typedef struct Buckets {
  uint64_t lowest;
  unsigned shift;
  uint32_t count;
  uint32_t *first; /* for each bucket and for one more: the number of items in those before it */
} Buckets;

/* At most `most` + 2 of them, all empty. */
static inline Buckets buckets_between(Arena *arena, uint64_t lowest, uint64_t highest,
                                      uint32_t most) {
  Buckets buckets = {.lowest = lowest};
  while ((highest - lowest) >> buckets.shift > (uint64_t)most + 1)
    buckets.shift++;
  buckets.count = (uint32_t)((highest - lowest) >> buckets.shift) + 1;
  buckets.first = NEW_ARRAY(arena, uint32_t, (size_t)buckets.count + 1);
  arena_will_fill(buckets.first, buckets.count * sizeof *buckets.first);
  return buckets;
}

/* An address outside the span is in the nearest bucket. */
static inline uint32_t buckets_find(const Buckets *buckets, uint64_t address) {
  uint64_t bucket = address < buckets->lowest ? 0 : (address - buckets->lowest) >> buckets->shift;
  return bucket < buckets->count ? (uint32_t)bucket : buckets->count - 1;
}

#endif
