#include "profile/formats/selection.h"

#include "profile/merge.h"

void selection_add(Arena *arena, Selection *selection, Str name) {
  MapValue *slot = map_slot(arena, &selection->by_name_hash, name_hash(name));
  if (slot->pointer)
    return;
  Selected *selected = slot->pointer = NEW(arena, Selected);
  selected->guid = name_guid(name);
  map_slot(arena, &selection->by_guid, selected->guid)->pointer = selected;
  vec_push(arena, &selection->functions, selected);
}

Selected *selection_find(const Selection *selection, Guid guid) {
  return map_pointer(&selection->by_guid, guid);
}

Selected *selection_meet(const Selection *selection, Guid md5, Str name) {
  if (selection->listener.hear)
    selection->listener.hear(selection->listener.self, md5, name);
  return name.length ? map_pointer(&selection->by_name_hash, name_hash(name))
                     : selection_find(selection, md5);
}

typedef struct Keeper {
  const Selection *selection;
  Profile kept;
  const Symbol *const *symbols;
} Keeper;

/* The same context in the kept part, made if need be. */
static Node *mirror(Keeper *keeper, const Node *node) {
  const Symbol *function = keeper->symbols[node->function->number];
  if (!node->parent)
    return profile_root(&keeper->kept, function);
  return node_child(&keeper->kept, mirror(keeper, node->parent), node->site, function);
}

/* `parent` is the copy of the node's parent, if that is kept with its samples. */
static void keep(Keeper *keeper, const Node *node, Node *parent) {
  Node *twin = NULL;
  if (parent)
    twin = node_child(&keeper->kept, parent, node->site, keeper->symbols[node->function->number]);
  else if (selection_find(keeper->selection, node->function->guid))
    twin = mirror(keeper, node);
  if (twin) {
    twin->checksum = node->checksum;
    node_add_samples(&keeper->kept.arena, twin, node, 1, keeper->symbols);
  }
  for (uint32_t i = 0; i < node->children.count; i++)
    keep(keeper, node->children.items[i], twin);
}

void selection_apply(const Selection *selection, Profile *profile) {
  for (uint32_t i = 0; i < profile->symbols.count; i++) {
    const Symbol *symbol = profile->symbols.items[i];
    Selected *selected = selection_meet(selection, symbol->guid, symbol->name);
    if (selected)
      selected->mentioned = true;
  }
  Keeper keeper = {.selection = selection};
  keeper.symbols = profile_start_copy(&keeper.kept, profile);
  keeper.kept.summary = summary_copy(&keeper.kept.arena, &profile->summary);
  for (uint32_t i = 0; i < profile->roots.count; i++)
    keep(&keeper, profile->roots.items[i], NULL);
  profile_free(profile);
  *profile = keeper.kept;
}
