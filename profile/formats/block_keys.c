#include "profile/formats/block_keys.h"

#include "support/cursor.h"

enum { VERSION = 1, LEAST_BLOCK_BYTES = 9 };

void block_keys_write(Buffer *out, const KeyedFunction *function) {
  buffer_byte(out, VERSION);
  buffer_uleb(out, function->ids.count);
  for (uint32_t i = 0; i < function->ids.count; i++) {
    buffer_uleb(out, function->ids.items[i]);
    buffer_u64(out, function->keys.items[i]);
  }
}

bool block_keys_read(Arena *arena, Str section, KeyedFunctions *functions, Error *error) {
  Cursor cursor = {.bytes = section};
  *functions = (KeyedFunctions){0};
  while (cursor_left(&cursor)) {
    KeyedFunction function = {.address = cursor_u64(&cursor)};
    cursor_u64(&cursor); /* the symbol's GUID */
    if (cursor_fixed(&cursor, 1) != VERSION)
      cursor_fail(&cursor, "it has a version that this afdo does not read");
    for (uint32_t left = cursor_item_count(&cursor, LEAST_BLOCK_BYTES); left; left--) {
      vec_push(arena, &function.ids, cursor_uleb32(&cursor));
      vec_push(arena, &function.keys, cursor_u64(&cursor));
    }
    vec_push(arena, functions, function);
  }
  return !cursor.problem ||
         fail(error, BLOCK_KEYS_SECTION ", at byte %zu: %s", cursor.position, cursor.problem);
}
