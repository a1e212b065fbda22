#include "profile/formats/selection.h"

#include "profile/merge.h"

void selection_add(Selection *selection, Guid md5, Str name, bool loads) {
  Arena *arena = selection->arena;
  Guid guid = name.length ? name_guid(name) : md5;
  Selected *selected = selection_find(selection, guid);
  if (!selected) {
    map_slot(arena, &selection->by_guid, guid)->pointer = selected = NEW(arena, Selected);
    selected->guid = guid;
    vec_push(arena, &selection->functions, selected);
  }
  selected->loads |= loads;
  if (name.length)
    map_slot(arena, &selection->by_name_hash, name_hash(name))->pointer = selected;
}

const Lookalikes *selection_ask(Selection *selection, uint64_t checksum) {
  MapValue *slot = map_slot(selection->arena, &selection->by_checksum, checksum);
  Lookalikes *lookalikes = slot->pointer;
  if (!lookalikes) {
    slot->pointer = lookalikes = NEW(selection->arena, Lookalikes);
    lookalikes->checksum = checksum;
    vec_push(selection->arena, &selection->checksums, lookalikes);
  }
  return lookalikes;
}

Selected *selection_find(const Selection *selection, Guid guid) {
  return map_pointer(&selection->by_guid, guid);
}

Selected *selection_find_name(const Selection *selection, Str name) {
  return map_pointer(&selection->by_name_hash, name_hash(name));
}

bool selection_loads(const Selection *selection, Guid guid) {
  const Selected *selected = selection_find(selection, guid);
  return selected && selected->loads;
}

bool selection_is_new(const Selection *selection, Guid guid) {
  const Selected *selected = selection_find(selection, guid);
  return selected && !selected->mentioned && !selected->in_binary && !selected->existed;
}

static Selected *find_named(const Selection *selection, Guid md5, Str name) {
  if (!name.length)
    return selection_find(selection, md5);
  Selected *selected = selection_find_name(selection, name);
  Str origin = selected ? name : name_canonical(name);
  return origin.length == name.length ? selected : selection_find_name(selection, origin);
}

Selected *selection_meet(const Selection *selection, Guid md5, Str name) {
  if (selection->listener.hear)
    selection->listener.hear(selection->listener.self, md5, name);
  return find_named(selection, md5, name);
}

void selection_meet_checksum(const Selection *selection, uint64_t checksum, Guid md5, Str name) {
  Lookalikes *lookalikes = map_pointer(&selection->by_checksum, checksum);
  if (!lookalikes || lookalikes->count > MAX_LOOKALIKES)
    return;
  Guid guid = name.length ? name_guid(name) : md5;
  for (uint32_t i = 0; i < lookalikes->count; i++)
    if (lookalikes->functions[i].guid == guid)
      return;
  if (lookalikes->count++ < MAX_LOOKALIKES)
    lookalikes->functions[lookalikes->count - 1] =
        (Symbol){guid, str_copy(selection->arena, name), 0};
}

typedef struct Keeper {
  const Selection *selection;
  const bool *loads; /* by Symbol.number */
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
  const Symbol *function = node->function;
  selection_meet_checksum(keeper->selection, node->checksum, function->guid, function->name);
  Node *twin = NULL;
  if (parent)
    twin = node_child(&keeper->kept, parent, node->site, keeper->symbols[function->number]);
  else if (keeper->loads[function->number])
    twin = mirror(keeper, node);
  if (twin) {
    twin->checksum = node->checksum;
    node_add_samples(&keeper->kept.arena, twin, node, 1, keeper->symbols);
  }
  for (uint32_t i = 0; i < node->children.count; i++)
    keep(keeper, node->children.items[i], twin);
}

void selection_apply(const Selection *selection, Profile *profile) {
  bool *loads = NEW_ARRAY(&profile->arena, bool, profile->symbols.count);
  for (uint32_t i = 0; i < profile->symbols.count; i++) {
    const Symbol *symbol = profile->symbols.items[i];
    Selected *selected = selection_meet(selection, symbol->guid, symbol->name);
    if (selected)
      selected->mentioned = true;
    loads[i] = selected && selected->loads;
  }
  Keeper keeper = {.selection = selection, .loads = loads};
  keeper.symbols = profile_start_copy(&keeper.kept, profile);
  keeper.kept.summary = summary_copy(&keeper.kept.arena, &profile->summary);
  for (uint32_t i = 0; i < profile->roots.count; i++)
    keep(&keeper, profile->roots.items[i], NULL);
  profile_free(profile);
  *profile = keeper.kept;
}
