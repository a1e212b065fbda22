#include "profile/formats/write_order.h"

#include "support/heap.h"

static int compare_siblings(const void *a, const void *b) {
  const Node *x = *(Node *const *)a, *y = *(Node *const *)b;
  int order = location_compare(x->site, y->site);
  return order ? order : symbol_compare(x->function, y->function);
}

static Nodes sorted_copy(Arena *arena, const Nodes *nodes) {
  Nodes sorted = {0};
  if (nodes->count)
    vec_reserve(arena, &sorted, nodes->count);
  for (uint32_t i = 0; i < nodes->count; i++)
    vec_push(arena, &sorted, nodes->items[i]);
  vec_sort(&sorted, compare_siblings);
  return sorted;
}

Nodes children_in_order(Arena *arena, const Node *node) {
  return sorted_copy(arena, &node->children);
}

static void add_contexts(Arena *arena, const Nodes *siblings, Nodes *entries) {
  Nodes sorted = sorted_copy(arena, siblings);
  for (uint32_t i = 0; i < sorted.count; i++) {
    if (sorted.items[i]->sampled)
      vec_push(arena, entries, sorted.items[i]);
    add_contexts(arena, &sorted.items[i]->children, entries);
  }
}

Nodes entries_by_context(Arena *arena, const Profile *profile) {
  if (profile->kind.layout == LAYOUT_NESTED)
    return sorted_copy(arena, &profile->roots);
  Nodes entries = {0};
  add_contexts(arena, &profile->roots, &entries);
  return entries;
}

Indexes entries_by_total(Arena *arena, const Nodes *entries) {
  Heap heap = {0};
  for (uint32_t i = 0; i < entries->count; i++)
    heap_push(arena, &heap, (HeapEntry){.key = UINT64_MAX - entries->items[i]->total, .item = i});
  Indexes order = {0};
  while (heap.count)
    vec_push(arena, &order, heap_pop(&heap).item);
  return order;
}

void targets_in_order(Arena *arena, const Record *record, CallTargets *sorted) {
  sorted->count = 0;
  for (uint32_t i = 0; i < record->targets.count; i++)
    vec_push(arena, sorted, record->targets.items[i]);
  vec_sort(sorted, compare_targets_by_count);
}

void context_frames(Arena *arena, Node *node, Nodes *frames) {
  if (node->parent)
    context_frames(arena, node->parent, frames);
  else
    frames->count = 0;
  vec_push(arena, frames, node);
}
