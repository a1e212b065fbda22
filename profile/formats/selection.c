#include "profile/formats/selection.h"

void selection_add(Arena *arena, Selection *selection, Str name) {
  MapValue *slot = map_slot(arena, &selection->by_name_hash, name_hash(name));
  if (slot->pointer)
    return;
  Selected *selected = slot->pointer = NEW(arena, Selected);
  selected->guid = name_guid(name);
  map_slot(arena, &selection->by_guid, selected->guid)->pointer = selected;
}

Selected *selection_find(const Selection *selection, Guid guid) {
  return map_pointer(&selection->by_guid, guid);
}

Selected *selection_find_name(const Selection *selection, Str name) {
  return map_pointer(&selection->by_name_hash, name_hash(name));
}
