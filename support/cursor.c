#include "support/cursor.h"

static const char ENDS_EARLY[] = "the data ends early";

void cursor_fail(Cursor *cursor, const char *problem) {
  if (!cursor->problem)
    cursor->problem = problem;
}

void cursor_seek(Cursor *cursor, uint64_t position) {
  if (position > cursor->bytes.length)
    cursor_fail(cursor, "an offset points past the end");
  if (!cursor->problem)
    cursor->position = position;
}

Str cursor_bytes(Cursor *cursor, uint64_t length) {
  if (length > cursor_left(cursor))
    cursor_fail(cursor, ENDS_EARLY);
  if (cursor->problem || !length)
    return (Str){"", 0};
  Str bytes = {cursor->bytes.data + cursor->position, length};
  cursor->position += length;
  return bytes;
}

Str cursor_string(Cursor *cursor) {
  size_t left = cursor_left(cursor);
  size_t length = left ? strnlen(cursor->bytes.data + cursor->position, left) : 0;
  Str text = cursor_bytes(cursor, length + 1);
  return (Str){text.data, text.length ? length : 0};
}

int64_t cursor_sleb(Cursor *cursor) {
  uint64_t value = 0;
  for (unsigned shift = 0; shift < 64; shift += 7) {
    uint64_t byte = cursor_fixed(cursor, 1);
    value |= (byte & 0x7f) << shift;
    if (byte < 0x80)
      return (int64_t)(byte & 0x40 && shift < 57 ? value | UINT64_MAX << (shift + 7) : value);
  }
  cursor_fail(cursor, "a number does not fit in 64 bits");
  return 0;
}

uint64_t cursor_long_uleb(Cursor *cursor) {
  uint64_t value = 0;
  for (size_t i = 0, left = cursor_left(cursor); i < left; i++) {
    uint8_t byte = (uint8_t)cursor->bytes.data[cursor->position + i];
    if (i == 9 && byte > 1) {
      cursor_fail(cursor, "a number does not fit in 64 bits");
      return 0;
    }
    value |= (uint64_t)(byte & 0x7f) << 7 * i;
    if (byte < 0x80) {
      cursor->position += i + 1;
      return value;
    }
  }
  cursor_fail(cursor, ENDS_EARLY);
  return 0;
}

uint32_t cursor_item_count(Cursor *cursor, size_t item_bytes) {
  uint32_t count = cursor_uleb32(cursor);
  if (count * item_bytes <= cursor_left(cursor))
    return count;
  cursor_fail(cursor, "a list is longer than the data that holds it");
  return 0;
}
