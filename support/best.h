/* The first few of many items, found without keeping the rest. */
#ifndef AFDO_SUPPORT_BEST_H
#define AFDO_SUPPORT_BEST_H

#include "support/vec.h"

#include <stdbool.h>

#define NO_LIMIT UINT32_MAX

typedef struct Best {
  Arena *arena;
  size_t item_size;
  int (*compare)(const void *a, const void *b);
  uint32_t limit;
  void *items;
  uint32_t count, capacity;
  bool full; /* items[limit - 1] is the one to beat */
} Best;

/* The order must be total, and the limit at least 1. */
static inline Best best_start(Arena *arena, size_t item_size,
                              int (*compare)(const void *, const void *), uint32_t limit) {
  return (Best){.arena = arena, .item_size = item_size, .compare = compare, .limit = limit};
}

/* Copies the item, unless it is already out of the running. */
void best_offer(Best *best, const void *item);

/* Leaves the first `limit` items, in order. */
void best_settle(Best *best);

#endif
