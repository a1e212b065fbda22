#include "profile/stale/provenance.h"

#include <inttypes.h>

Str provenance_in_source(Arena *arena, Guid function, Guid source) {
  return str_from(arena_printf(arena, "afdo.in.%016" PRIx64, function ^ source));
}

Str provenance_existed(Arena *arena, Guid function) {
  return str_from(arena_printf(arena, "afdo.had.%016" PRIx64, function));
}

void provenance_ask(Selection *selection, Str mark) {
  selection_add(selection, 0, mark, false);
}

bool provenance_is_found(const Selection *selection, Str mark) {
  const Selected *selected = selection_find_name(selection, mark);
  return selected && selected->in_binary;
}
