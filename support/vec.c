#include "support/vec.h"

#include <stdlib.h>
#include <string.h>

void *vec_enlarge(Arena *arena, void *items, uint32_t *capacity, size_t needed, size_t size) {
  if (needed > UINT32_MAX)
    out_of_memory();
  size_t doubled = *capacity > UINT32_MAX / 2 ? UINT32_MAX : 2 * (size_t)*capacity;
  size_t enlarged = needed > doubled ? needed : doubled;
  items = arena_grow(arena, items, *capacity, enlarged, size);
  *capacity = (uint32_t)enlarged;
  return items;
}

void vec_shift(void *items, size_t from, size_t to, size_t count, size_t size) {
  if (from < count)
    memmove((char *)items + to * size, (char *)items + from * size, (count - from) * size);
}

void vec_sort_items(void *items, size_t count, size_t size,
                    int (*compare)(const void *, const void *)) {
  if (count > 1)
    qsort(items, count, size, compare);
}
