#include "profile/stale/outline.h"

#include "profile/merge.h"
#include "support/count.h"

typedef struct Outliner {
  Outlines outlines;
  const Selection *selection;
  Layout layout;
} Outliner;

static Outline *outline_for(Outlines *outlines, const Node *node) {
  Arena *arena = &outlines->arena;
  Guid guid = node->function->guid;
  MapValue *slot = map_slot(arena, &outlines->versions, key_extend(guid, node->checksum));
  if (slot->pointer)
    return slot->pointer;
  Outline *outline = slot->pointer = NEW(arena, Outline);
  outline->checksum = node->checksum;
  slot = map_slot(arena, &outlines->lists, guid);
  if (!slot->pointer)
    slot->pointer = NEW(arena, OutlineList);
  vec_push(arena, (OutlineList *)slot->pointer, outline);
  return outline;
}

static bool add_node(void *self, const Node *node) {
  Outliner *outliner = self;
  if (!node->checksum || !selection_loads(outliner->selection, node->function->guid))
    return true;
  Arena *arena = &outliner->outlines.arena;
  Outline *outline = outline_for(&outliner->outlines, node);
  node_add_samples(arena, &outline->sum, node, 1, NULL);
  outline->samples = count_add(outline->samples, node_own_samples(node));
  for (uint32_t i = 0; i < node->children.count; i++) {
    const Node *child = node->children.items[i];
    Record *record = node_record(arena, &outline->sum, child->site);
    CallTarget *target = record_target(arena, record, child->function);
    uint64_t uncounted = outliner->layout == LAYOUT_NESTED ? node_entry_count(child) : 0;
    target->count = count_add(target->count, uncounted);
    record->count = count_add(record->count, uncounted);
  }
  return true;
}

Outlines outlines_make(const Profile *profile, const Selection *selection) {
  Outliner outliner = {.selection = selection, .layout = profile->kind.layout};
  profile_visit(profile, add_node, &outliner);
  return outliner.outlines;
}

static int compare_outlines(const void *a, const void *b) {
  const Outline *x = *(Outline *const *)a, *y = *(Outline *const *)b;
  return x->samples != y->samples ? ORDER(y->samples, x->samples) : ORDER(y->checksum, x->checksum);
}

OutlineList outlines_of(const Outlines *outlines, Guid function) {
  OutlineList *list = map_pointer(&outlines->lists, function);
  if (!list)
    return (OutlineList){0};
  vec_sort(list, compare_outlines);
  return *list;
}
