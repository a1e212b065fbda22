/* Bytes being written, in an arena. Start one as `(Buffer){.arena = arena}`. */
#ifndef AFDO_SUPPORT_BUFFER_H
#define AFDO_SUPPORT_BUFFER_H

#include "support/arena.h"
#include "support/str.h"

typedef struct Buffer {
  Arena *arena;
  char *data;
  size_t length, capacity;
} Buffer;

static inline Str buffer_contents(const Buffer *buffer) {
  return (Str){buffer->data ? buffer->data : "", buffer->length};
}

void buffer_enlarge(Buffer *buffer, size_t extra);

/* Returns room for `extra` bytes at the end. The caller adds what it wrote to `length`. */
static inline char *buffer_room(Buffer *buffer, size_t extra) {
  if (!buffer->data || extra > buffer->capacity - buffer->length)
    buffer_enlarge(buffer, extra);
  return buffer->data + buffer->length;
}

void buffer_append(Buffer *buffer, Str bytes);
void buffer_text(Buffer *buffer, const char *text);
void buffer_byte(Buffer *buffer, char byte);
void buffer_decimal(Buffer *buffer, uint64_t value);
void buffer_uleb(Buffer *buffer, uint64_t value);

/* A little-endian number of up to eight bytes. */
void buffer_fixed(Buffer *buffer, uint64_t value, size_t size);

static inline void buffer_u64(Buffer *buffer, uint64_t value) {
  buffer_fixed(buffer, value, sizeof value);
}

#endif
