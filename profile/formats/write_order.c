#include "profile/formats/write_order.h"

#include "support/heap.h"

static int compare_siblings(const void *a, const void *b) {
  const Node *x = *(Node *const *)a, *y = *(Node *const *)b;
  int order = location_compare(x->site, y->site);
  return order ? order : symbol_compare(x->function, y->function);
}

static Nodes in_file_order(Arena *arena, const Nodes *nodes) {
  uint32_t in_order = 1;
  while (in_order < nodes->count && compare_siblings((const void *)&nodes->items[in_order - 1],
                                                     (const void *)&nodes->items[in_order]) < 0)
    in_order++;
  if (in_order >= nodes->count)
    return *nodes;
  Nodes sorted = {0};
  vec_reserve(arena, &sorted, nodes->count);
  for (uint32_t i = 0; i < nodes->count; i++)
    vec_push(arena, &sorted, nodes->items[i]);
  vec_sort(&sorted, compare_siblings);
  return sorted;
}

Nodes children_in_order(Arena *arena, const Node *node) {
  return in_file_order(arena, &node->children);
}

static void add_contexts(Arena *arena, const Nodes *siblings, Nodes *entries) {
  Nodes sorted = in_file_order(arena, siblings);
  for (uint32_t i = 0; i < sorted.count; i++) {
    if (sorted.items[i]->sampled)
      vec_push(arena, entries, sorted.items[i]);
    add_contexts(arena, &sorted.items[i]->children, entries);
  }
}

Nodes entries_by_context(Arena *arena, const Profile *profile) {
  if (profile->kind.layout == LAYOUT_NESTED)
    return in_file_order(arena, &profile->roots);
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

int compare_targets_by_name(const void *a, const void *b) {
  return symbol_compare(((const CallTarget *)a)->callee, ((const CallTarget *)b)->callee);
}

void vtables_in_order(Arena *arena, ValueSpan site, CallTargets *sorted) {
  sorted->count = 0;
  for (uint32_t i = 0; i < site.count; i++)
    vec_push(arena, sorted, (CallTarget){site.items[i].vtable, site.items[i].count});
  vec_sort(sorted, compare_targets_by_name);
}

typedef struct Uses {
  bool *used; /* by Symbol.number */
  Inventory *inventory;
} Uses;

static bool note_uses(void *self, const Node *node) {
  const Uses *uses = self;
  uses->used[node->function->number] = true;
  for (uint32_t i = 0; i < node->body.count; i++)
    for (uint32_t t = 0; t < node->body.items[i].targets.count; t++)
      uses->used[node->body.items[i].targets.items[t].callee->number] = true;
  ValueSpan vtables = node_values_of_kind(node, VALUE_VTABLE);
  for (uint32_t i = 0; i < vtables.count; i++)
    uses->inventory->has_vtables = uses->used[vtables.items[i].vtable->number] = true;
  uses->inventory->has_attributes |= node->attributes != 0;
  return true;
}

static int compare_symbols(const void *a, const void *b) {
  return symbol_compare(*(Symbol *const *)a, *(Symbol *const *)b);
}

Inventory take_inventory(Arena *arena, const Profile *profile) {
  Inventory inventory = {0};
  bool *used = NEW_ARRAY(arena, bool, profile->symbols.count);
  profile_visit(profile, note_uses, &(Uses){used, &inventory});
  for (uint32_t i = 0; i < profile->symbols.count; i++) {
    if (!used[i])
      continue;
    vec_push(arena, &inventory.symbols, profile->symbols.items[i]);
    inventory.lacks_names |= !profile->symbols.items[i]->name.length;
  }
  vec_sort(&inventory.symbols, compare_symbols);
  return inventory;
}

void context_frames(Arena *arena, Node *node, Nodes *frames) {
  if (node->parent)
    context_frames(arena, node->parent, frames);
  else
    frames->count = 0;
  vec_push(arena, frames, node);
}
