/* A hash map from 64-bit keys to pointers or numbers, in an arena. A zeroed map is empty.
 *
 * There is no iteration, so no result can depend on hash order. */
#ifndef AFDO_SUPPORT_MAP_H
#define AFDO_SUPPORT_MAP_H

#include "support/arena.h"

#include <stdint.h>

typedef union MapValue {
  void *pointer;
  uint64_t number;
} MapValue;

typedef struct Map {
  struct MapEntry *entries;
  size_t count, capacity;
} Map;

/* Returns the key's value, or NULL if it has none. Valid until the next insertion. */
MapValue *map_find(const Map *map, uint64_t key);

/* Returns the key's value, which starts as zero. Valid until the next insertion. */
MapValue *map_slot(Arena *arena, Map *map, uint64_t key);

/* Makes room for this many keys in all, which saves growing step by step. */
void map_reserve(Arena *arena, Map *map, size_t count);

static inline void *map_pointer(const Map *map, uint64_t key) {
  const MapValue *value = map_find(map, key);
  return value ? value->pointer : NULL;
}

static inline uint64_t map_number(const Map *map, uint64_t key) {
  const MapValue *value = map_find(map, key);
  return value ? value->number : 0;
}

static inline uint64_t key_of(const void *pointer) {
  return (uintptr_t)pointer;
}

/* Folds one more part into a compound key. Two keys collide no more often than two GUIDs. */
uint64_t key_extend(uint64_t key, uint64_t part);

#endif
