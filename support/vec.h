/* Growable arrays in an arena. A zeroed vector is empty.
 *
 * Growth moves the items, so a pointer into a vector lasts until its next insertion. Give one
 * vector the same arena each time. The macros evaluate `vec` more than once. */
#ifndef AFDO_SUPPORT_VEC_H
#define AFDO_SUPPORT_VEC_H

#include "support/arena.h"

#include <stdint.h>

#define VEC(Type)                                                                                  \
  struct {                                                                                         \
    Type *items;                                                                                   \
    uint32_t count, capacity;                                                                      \
  }

typedef VEC(uint32_t) Indexes;

/* Makes room for `extra` more items. */
#define vec_reserve(arena, vec, extra)                                                             \
  ((vec)->items =                                                                                  \
       (__typeof__((vec)->items))vec_with_room((arena), (void *)(vec)->items, (vec)->count,        \
                                               &(vec)->capacity, (extra), sizeof *(vec)->items))

#define vec_push(arena, vec, ...)                                                                  \
  (vec_reserve(arena, vec, 1), (vec)->items[(vec)->count] = (__VA_ARGS__), (void)(vec)->count++)

#define vec_insert(arena, vec, index, ...)                                                         \
  (vec_reserve(arena, vec, 1),                                                                     \
   vec_shift((void *)(vec)->items, (index), (index) + 1, (vec)->count++, sizeof *(vec)->items),    \
   (void)((vec)->items[index] = (__VA_ARGS__)))

#define vec_remove(vec, index)                                                                     \
  vec_shift((void *)(vec)->items, (index) + 1, (index), (vec)->count--, sizeof *(vec)->items)

#define vec_pop(vec) ((vec)->items[--(vec)->count])

#define vec_sort(vec, compare)                                                                     \
  vec_sort_items((void *)(vec)->items, (vec)->count, sizeof *(vec)->items, (compare))

/* -1, 0 or 1, for the comparison functions of vec_sort. */
#define ORDER(a, b) (((a) > (b)) - ((a) < (b)))

#define COUNT_OF(array) (sizeof(array) / sizeof *(array))

/* The macros' helpers. */
void *vec_enlarge(Arena *arena, void *items, uint32_t *capacity, size_t needed, size_t size);
void vec_shift(void *items, size_t from, size_t to, size_t count, size_t size);
void vec_sort_items(void *items, size_t count, size_t size,
                    int (*compare)(const void *, const void *));

static inline void *vec_with_room(Arena *arena, void *items, uint32_t count, uint32_t *capacity,
                                  size_t extra, size_t size) {
  if (items && extra <= *capacity - count)
    return items;
  return vec_enlarge(arena, items, capacity, count + extra, size);
}

#endif
