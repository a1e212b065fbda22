#include "support/heap.h"

#include <stdbool.h>

static bool comes_before(HeapEntry a, HeapEntry b) {
  if (a.key != b.key)
    return a.key < b.key;
  if (a.tie_break != b.tie_break)
    return a.tie_break < b.tie_break;
  return a.item < b.item;
}

void heap_push(Arena *arena, Heap *heap, HeapEntry entry) {
  vec_reserve(arena, heap, 1);
  size_t hole = heap->count++;
  for (; hole && comes_before(entry, heap->items[(hole - 1) / 2]); hole = (hole - 1) / 2)
    heap->items[hole] = heap->items[(hole - 1) / 2];
  heap->items[hole] = entry;
}

HeapEntry heap_pop(Heap *heap) {
  HeapEntry first = heap->items[0];
  HeapEntry last = vec_pop(heap);
  size_t hole = 0;
  for (size_t child = 1; child < heap->count; child = 2 * hole + 1) {
    if (child + 1 < heap->count && comes_before(heap->items[child + 1], heap->items[child]))
      child++;
    if (!comes_before(heap->items[child], last))
      break;
    heap->items[hole] = heap->items[child];
    hole = child;
  }
  heap->items[hole] = last;
  return first;
}
