#include "profile/stale/provenance.h"

#include "support/rust_name.h"

#include <inttypes.h>

#define RUST_INSTANCE "afdo.rust."

Str provenance_in_source(Arena *arena, Guid function, Guid source) {
  return str_from(arena_printf(arena, "afdo.in.%016" PRIx64, function ^ source));
}

Str provenance_existed(Arena *arena, Guid function) {
  return str_from(arena_printf(arena, "afdo.had.%016" PRIx64, function));
}

Str provenance_rust_instance(Arena *arena, uint64_t instance, Str name) {
  Str hash = rust_name_legacy_hash(name);
  return str_from(
      arena_printf(arena, RUST_INSTANCE "%016" PRIx64 ".%.*s", instance, STR_ARG(hash)));
}

bool provenance_read_rust_instance(Str mark, uint64_t *instance, Str *hash) {
  *hash = mark;
  return str_take_prefix(hash, RUST_INSTANCE) && str_to_hex(str_take_until(hash, "."), instance);
}

void provenance_ask(Selection *selection, Str mark) {
  selection_add(selection, 0, mark, false);
}

bool provenance_is_found(const Selection *selection, Str mark) {
  const Selected *selected = selection_find_name(selection, mark);
  return selected && selected->in_binary;
}

bool provenance_ask_source(Selection *selection, Guid function, Source source) {
  uint32_t known = selection->functions.count;
  provenance_ask(selection, provenance_in_source(selection->arena, function, source.name));
  provenance_ask(selection,
                 provenance_in_source(selection->arena, function, source.folder_and_name));
  return selection->functions.count > known;
}

Whereabouts provenance_whereabouts(const Selection *selection, Guid function, Source source) {
  Arena *arena = selection->arena;
  if (provenance_is_found(selection, provenance_in_source(arena, function, source.folder_and_name)))
    return WAS_IN_THIS_FILE;
  return provenance_is_found(selection, provenance_in_source(arena, function, source.name))
             ? WAS_IN_NAMESAKE_FILE
             : WAS_ELSEWHERE;
}
