#include "support/buffer.h"

#include <endian.h>
#include <string.h>

void buffer_enlarge(Buffer *buffer, size_t extra) {
  size_t capacity = 2 * buffer->capacity + extra + 64;
  buffer->data = arena_grow(buffer->arena, buffer->data, buffer->capacity, capacity, 1);
  buffer->capacity = capacity;
}

void buffer_append(Buffer *buffer, Str bytes) {
  if (bytes.length)
    memcpy(buffer_room(buffer, bytes.length), bytes.data, bytes.length);
  buffer->length += bytes.length;
}

void buffer_text(Buffer *buffer, const char *text) {
  buffer_append(buffer, str_from(text));
}

void buffer_byte(Buffer *buffer, char byte) {
  *buffer_room(buffer, 1) = byte;
  buffer->length++;
}

void buffer_decimal(Buffer *buffer, uint64_t value) {
  char digits[20];
  size_t start = sizeof digits;
  do {
    digits[--start] = (char)('0' + value % 10);
    value /= 10;
  } while (value);
  buffer_append(buffer, (Str){digits + start, sizeof digits - start});
}

void buffer_uleb(Buffer *buffer, uint64_t value) {
  enum { LONGEST = 10 };
  char *next = buffer_room(buffer, LONGEST);
  for (; value >= 0x80; value >>= 7)
    *next++ = (char)(value | 0x80);
  *next++ = (char)value;
  buffer->length = (size_t)(next - buffer->data);
}

void buffer_fixed(Buffer *buffer, uint64_t value, size_t size) {
  uint64_t bytes = htole64(value);
  memcpy(buffer_room(buffer, sizeof bytes), &bytes, sizeof bytes);
  buffer->length += size;
}
