#include "profile/stale/gcc_names.h"

static void guess(Arena *arena, Renames *guesses, Str name, Symbol function) {
  if (name.length)
    vec_push(arena, guesses, (Rename){{name_guid(name), name, 0}, function});
}

/* The letters may also lie in an identifier, but no profile has the name that this then makes. */
static void guess_unified(Arena *arena, Renames *guesses, Symbol function) {
  Str name = function.name;
  for (size_t i = 0; str_starts_with(name, "_ZN") && i + 2 < name.length; i++) {
    const char *at = name.data + i;
    if ((at[0] != 'C' && at[0] != 'D') || at[1] != '2' ||
        (at[2] != 'E' && at[2] != 'I' && at[2] != 'B'))
      continue;
    char *unified = arena_printf(arena, "%.*s", STR_ARG(name));
    unified[i + 1] = '4';
    guess(arena, guesses, str_from(unified), function);
  }
}

Renames gcc_names_select(Arena *arena, const Bodies *bodies, Selection *selection) {
  Renames guesses = {0}, kept = {0};
  for (uint32_t i = 0; i < bodies->count; i++) {
    Symbol function = bodies->items[i].function;
    guess(arena, &guesses, name_of_local(function.name), function);
    guess_unified(arena, &guesses, function);
  }
  Map claims = {0};
  for (uint32_t i = 0; i < guesses.count; i++)
    map_slot(arena, &claims, guesses.items[i].from.guid)->number++;
  for (uint32_t i = 0; i < guesses.count; i++) {
    Symbol from = guesses.items[i].from;
    if (map_number(&claims, from.guid) > 1 || selection_find(selection, from.guid))
      continue;
    selection_add(selection, from.guid, from.name, true);
    vec_push(arena, &kept, guesses.items[i]);
  }
  return kept;
}
