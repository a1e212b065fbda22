/* A priority queue of numbered items, in an arena. A zeroed heap is empty.
 *
 * The smallest key comes out first, then the smallest tie-break, then the smallest item. */
#ifndef AFDO_SUPPORT_HEAP_H
#define AFDO_SUPPORT_HEAP_H

#include "support/vec.h"

typedef struct HeapEntry {
  uint64_t key;
  uint32_t tie_break;
  uint32_t item;
} HeapEntry;

typedef VEC(HeapEntry) Heap;

void heap_push(Arena *arena, Heap *heap, HeapEntry entry);

/* The heap must not be empty. */
HeapEntry heap_pop(Heap *heap);

#endif
