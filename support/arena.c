/* Small allocations share chunks. A large one has a chunk to itself, so that a growing vector can
 * be resized without leaving its old copies behind. */
#include "support/arena.h"

#include <stdarg.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

enum {
  ALIGNMENT = 8,
  CHUNK_BYTES = 32 * 1024,
  HUGE_PAGE_BYTES = 2 << 20,
  HUGE_FROM_BYTES = 4 << 20
};

/* Under AddressSanitizer every allocation is "large", so that each has its own red zones. */
#ifdef AFDO_SANITIZE
enum { LARGE_BYTES = 0 };
#else
enum { LARGE_BYTES = 4 * 1024 };
#endif

struct ArenaChunk {
  ArenaChunk *previous, *next;
};

static size_t byte_size(size_t count, size_t size) {
  size_t bytes;
  if (__builtin_mul_overflow(count, size, &bytes) || bytes > PTRDIFF_MAX / 2)
    out_of_memory();
  return bytes ? (bytes + ALIGNMENT - 1) / ALIGNMENT * ALIGNMENT : ALIGNMENT;
}

static void *link_chunk(Arena *arena, ArenaChunk *chunk) {
  if (!chunk)
    out_of_memory();
  chunk->next = arena->chunks;
  if (chunk->next)
    chunk->next->previous = chunk;
  arena->chunks = chunk;
  return chunk + 1;
}

/* Advice is for whole pages, so it leaves out both ends. */
static void advise(void *memory, size_t bytes, size_t page, int advice) {
  size_t before = -(uintptr_t)memory % page;
  if (bytes >= before + page)
    madvise((char *)memory + before, (bytes - before) / page * page, advice);
}

static void *add_chunk(Arena *arena, size_t bytes) {
  return link_chunk(arena, calloc(1, sizeof(ArenaChunk) + bytes));
}

/* A large profile is walked in no order, and with small pages a quarter of the time goes to page
 * tables. */
static void add_shared_chunk(Arena *arena) {
  if (arena->shared_bytes < HUGE_FROM_BYTES) {
    arena->next = add_chunk(arena, CHUNK_BYTES);
    arena->left = CHUNK_BYTES;
  } else {
    ArenaChunk *chunk = aligned_alloc(HUGE_PAGE_BYTES, HUGE_PAGE_BYTES);
    if (!chunk)
      out_of_memory();
    advise(chunk, HUGE_PAGE_BYTES, HUGE_PAGE_BYTES, MADV_HUGEPAGE);
    arena->next = link_chunk(arena, memset(chunk, 0, HUGE_PAGE_BYTES));
    arena->left = HUGE_PAGE_BYTES - sizeof *chunk;
  }
  arena->shared_bytes += arena->left;
}

void *arena_alloc(Arena *arena, size_t count, size_t size) {
  size_t bytes = byte_size(count, size);
  if (bytes > LARGE_BYTES)
    return add_chunk(arena, bytes);
  if (bytes > arena->left)
    add_shared_chunk(arena);
  void *memory = arena->next;
  arena->next += bytes;
  arena->left -= bytes;
  return memory;
}

void arena_will_fill(void *memory, size_t bytes) {
  enum { WORTH_A_CALL = 64 * 1024 };
  enum { POPULATE_WRITE = 23 }; /* from Linux 5.14; older ones refuse it */
  if (bytes < WORTH_A_CALL)
    return;
  advise(memory, bytes, HUGE_PAGE_BYTES, MADV_HUGEPAGE);
  advise(memory, bytes, (size_t)sysconf(_SC_PAGESIZE), POPULATE_WRITE);
}

void arena_abandon(void *memory, size_t bytes) {
  if (bytes >= HUGE_PAGE_BYTES / 8)
    advise(memory, bytes, (size_t)sysconf(_SC_PAGESIZE), MADV_DONTNEED);
}

void *arena_grow(Arena *arena, void *old, size_t old_count, size_t new_count, size_t size) {
  if (!old)
    return arena_alloc(arena, new_count, size);
  if (byte_size(old_count, size) <= LARGE_BYTES)
    return memcpy(arena_alloc(arena, new_count, size), old, old_count * size);

  ArenaChunk *chunk = realloc((ArenaChunk *)old - 1, sizeof *chunk + byte_size(new_count, size));
  if (!chunk)
    out_of_memory();
  *(chunk->previous ? &chunk->previous->next : &arena->chunks) = chunk;
  if (chunk->next)
    chunk->next->previous = chunk;
  return chunk + 1;
}

char *arena_string(Arena *arena, const char *text, size_t length) {
  char *copy = arena_alloc(arena, length + 1, 1);
  if (length)
    memcpy(copy, text, length);
  return copy;
}

char *arena_vprintf(Arena *arena, const char *format, va_list arguments) {
  va_list again;
  va_copy(again, arguments);
  int length = vsnprintf(NULL, 0, format, again);
  va_end(again);
  if (length < 0)
    out_of_memory();
  char *text = arena_alloc(arena, (size_t)length + 1, 1);
  vsnprintf(text, (size_t)length + 1, format, arguments);
  return text;
}

char *arena_printf(Arena *arena, const char *format, ...) {
  va_list arguments;
  va_start(arguments, format);
  char *text = arena_vprintf(arena, format, arguments);
  va_end(arguments);
  return text;
}

void arena_reset(Arena *arena) {
  if (!arena->next || arena->chunks->next) {
    arena_free(arena);
    return;
  }
  size_t used = CHUNK_BYTES - arena->left;
  arena->next = memset(arena->next - used, 0, used);
  arena->left = CHUNK_BYTES;
}

void arena_adopt(Arena *arena, Arena *from) {
  ArenaChunk *last = from->chunks;
  if (!last)
    return;
  while (last->next)
    last = last->next;
  last->next = arena->chunks;
  if (last->next)
    last->next->previous = last;
  arena->chunks = from->chunks;
  *from = (Arena){0};
}

void arena_free(Arena *arena) {
  for (ArenaChunk *chunk = arena->chunks, *next; chunk; chunk = next) {
    next = chunk->next;
    free(chunk);
  }
  *arena = (Arena){0};
}
