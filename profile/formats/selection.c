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

Selected *selection_meet(const Selection *selection, Guid md5, Str name) {
  if (selection->listener.hear)
    selection->listener.hear(selection->listener.self, md5, name);
  return name.length ? map_pointer(&selection->by_name_hash, name_hash(name))
                     : selection_find(selection, md5);
}
