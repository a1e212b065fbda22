/* Memory with one owner: everything taken from an arena is freed together.
 *
 * A zeroed Arena is ready for use. Allocation does not return failure: the plugin's host cannot
 * survive exhaustion in its own allocations either, so the program decides once what happens, in
 * out_of_memory(). Readers check each size in a file against the file before they allocate. */
#ifndef AFDO_SUPPORT_ARENA_H
#define AFDO_SUPPORT_ARENA_H

#include <stdarg.h>
#include <stddef.h>

typedef struct ArenaChunk ArenaChunk;

typedef struct Arena {
  ArenaChunk *chunks;
  char *next;
  size_t left, shared_bytes;
} Arena;

/* Defined by each program that links this library. Reports the failure as an error. */
_Noreturn void out_of_memory(void);

/* Returns `count` zeroed elements, never NULL. */
void *arena_alloc(Arena *arena, size_t count, size_t size);

/* Grows an allocation, which may be NULL and may move. The added elements are not zeroed. */
void *arena_grow(Arena *arena, void *old, size_t old_count, size_t new_count, size_t size);

/* Says that all of an allocation is about to be written, which saves most of its page faults. */
void arena_will_fill(void *memory, size_t bytes);

/* Gives the system back the pages of an allocation that is never read again. */
void arena_abandon(void *memory, size_t bytes);

/* Returns a NUL-terminated copy of `length` bytes. */
char *arena_string(Arena *arena, const char *text, size_t length);

__attribute__((format(printf, 2, 3))) char *arena_printf(Arena *arena, const char *format, ...);
__attribute__((format(printf, 2, 0))) char *arena_vprintf(Arena *arena, const char *format,
                                                          va_list arguments);

/* Frees everything, but keeps a little memory for the next use. arena_free() must still follow. */
void arena_reset(Arena *arena);

/* Makes all that `from` holds part of `arena`, and leaves `from` empty. */
void arena_adopt(Arena *arena, Arena *from);

/* Frees everything and leaves the arena ready for use. */
void arena_free(Arena *arena);

#define NEW(arena, Type) ((Type *)arena_alloc((arena), 1, sizeof(Type)))
#define NEW_ARRAY(arena, Type, count) ((Type *)arena_alloc((arena), (count), sizeof(Type)))

#endif
