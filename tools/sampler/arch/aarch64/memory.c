/* The sampler's own memcpy and memset, which a compiler may call anywhere. The C library's use the
 * vector registers, and a sanitizer's keep state that a burst may interrupt. */
#include <stddef.h>
#include <stdint.h>

#define HIDDEN __attribute__((visibility("hidden")))

HIDDEN void *memcpy(void *restrict to, const void *restrict from, size_t count);
HIDDEN void *memset(void *to, int byte, size_t count);

/* Volatile, or the compiler would turn these loops into calls of themselves. */
typedef volatile uint64_t Word __attribute__((may_alias, aligned(1)));
typedef volatile uint8_t Byte;

void *memcpy(void *restrict to, const void *restrict from, size_t count) {
  size_t at = 0;
  for (; at + sizeof(Word) <= count; at += sizeof(Word))
    *(Word *)((Byte *)to + at) = *(const Word *)((const Byte *)from + at);
  for (; at < count; at++)
    ((Byte *)to)[at] = ((const Byte *)from)[at];
  return to;
}

void *memset(void *to, int byte, size_t count) {
  size_t at = 0;
  for (; at + sizeof(Word) <= count; at += sizeof(Word))
    *(Word *)((Byte *)to + at) = (uint8_t)byte * (UINT64_MAX / UINT8_MAX);
  for (; at < count; at++)
    ((Byte *)to)[at] = (uint8_t)byte;
  return to;
}
