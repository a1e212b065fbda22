#include "support/best.h"

#include <string.h>

static void *item_at(const Best *best, uint32_t index) {
  return (char *)best->items + index * best->item_size;
}

void best_offer(Best *best, const void *item) {
  if (best->full && best->compare(item, item_at(best, best->limit - 1)) >= 0)
    return;
  best->items =
      vec_with_room(best->arena, best->items, best->count, &best->capacity, 1, best->item_size);
  memcpy(item_at(best, best->count++), item, best->item_size);
  /* Each sort drops half of what it sorts, which keeps the whole at n log(limit). */
  if (best->count / 2 >= best->limit)
    best_settle(best);
}

void best_settle(Best *best) {
  vec_sort_items(best->items, best->count, best->item_size, best->compare);
  best->full = best->count >= best->limit;
  if (best->full)
    best->count = best->limit;
}
