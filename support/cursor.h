/* Reads binary data without ever passing its end.
 *
 * The first failure sticks: later reads return zero and leave the position where it failed. So a
 * parser reads a whole record and checks `problem` once. */
#ifndef AFDO_SUPPORT_CURSOR_H
#define AFDO_SUPPORT_CURSOR_H

#include "support/str.h"

#include <endian.h>
#include <string.h>

typedef struct Cursor {
  Str bytes;
  size_t position;
  const char *problem; /* NULL while all is well */
} Cursor;

static inline size_t cursor_left(const Cursor *cursor) {
  return cursor->problem ? 0 : cursor->bytes.length - cursor->position;
}

/* Records a problem that the parser found, unless there is one already. */
void cursor_fail(Cursor *cursor, const char *problem);

void cursor_seek(Cursor *cursor, uint64_t position);
Str cursor_bytes(Cursor *cursor, uint64_t length);

/* A NUL-terminated string, without the NUL. */
Str cursor_string(Cursor *cursor);

/* A little-endian number of up to eight bytes. */
static inline uint64_t cursor_fixed(Cursor *cursor, size_t size) {
  uint64_t value = 0;
  if (size > cursor_left(cursor)) {
    cursor_bytes(cursor, size); /* to record the failure */
    return 0;
  }
  memcpy(&value, cursor->bytes.data + cursor->position, size);
  cursor->position += size;
  return le64toh(value);
}

static inline uint64_t cursor_u64(Cursor *cursor) {
  return cursor_fixed(cursor, sizeof(uint64_t));
}

int64_t cursor_sleb(Cursor *cursor);

uint64_t cursor_long_uleb(Cursor *cursor);

static inline uint64_t cursor_uleb(Cursor *cursor) {
  if (cursor_left(cursor) && (uint8_t)cursor->bytes.data[cursor->position] < 0x80)
    return (uint8_t)cursor->bytes.data[cursor->position++];
  return cursor_long_uleb(cursor);
}

static inline uint32_t cursor_uleb32(Cursor *cursor) {
  uint64_t value = cursor_uleb(cursor);
  if (value <= UINT32_MAX)
    return (uint32_t)value;
  cursor_fail(cursor, "a number does not fit in 32 bits");
  return 0;
}

/* A ULEB128 number of items that follow, each of `item_bytes` or more. Fails if they cannot fit,
 * so the result is safe to allocate by. */
uint32_t cursor_item_count(Cursor *cursor, size_t item_bytes);

#endif
