/* Open addressing with linear probing, at most half full. Key 0 marks a free entry, so its own
 * value lives in one more entry past the end, whose key says whether it is present. */
#include "support/map.h"

enum { LEAST_CAPACITY = 16 };

typedef struct MapEntry {
  uint64_t key;
  MapValue value;
} MapEntry;

static uint64_t scramble(uint64_t key) {
  key = (key ^ key >> 32) * 0x9e3779b97f4a7c15;
  return key ^ key >> 29;
}

uint64_t key_extend(uint64_t key, uint64_t part) {
  return scramble(scramble(key + 1) ^ part);
}

static MapEntry *entry_for(const Map *map, uint64_t key) {
  if (key == 0)
    return &map->entries[map->capacity];
  size_t mask = map->capacity - 1;
  size_t i = scramble(key) & mask;
  while (map->entries[i].key && map->entries[i].key != key)
    i = (i + 1) & mask;
  return &map->entries[i];
}

static void enlarge(Arena *arena, Map *map, size_t capacity) {
  Map old = *map;
  map->capacity = capacity;
  map->entries = NEW_ARRAY(arena, MapEntry, map->capacity + 1);
  arena_will_fill(map->entries, capacity * sizeof *map->entries);
  if (!old.entries)
    return;
  for (size_t i = 0; i < old.capacity; i++)
    if (old.entries[i].key)
      *entry_for(map, old.entries[i].key) = old.entries[i];
  map->entries[map->capacity] = old.entries[old.capacity];
  arena_abandon(old.entries, old.capacity * sizeof *old.entries);
}

void map_reserve(Arena *arena, Map *map, size_t count) {
  size_t capacity = LEAST_CAPACITY;
  while (capacity / 2 < count)
    capacity *= 2;
  if (capacity > map->capacity)
    enlarge(arena, map, capacity);
}

MapValue *map_find(const Map *map, uint64_t key) {
  if (!map->entries)
    return NULL;
  MapEntry *entry = entry_for(map, key);
  return entry->key ? &entry->value : NULL;
}

MapValue *map_slot(Arena *arena, Map *map, uint64_t key) {
  if (2 * map->count >= map->capacity)
    enlarge(arena, map, map->capacity ? 2 * map->capacity : LEAST_CAPACITY);
  MapEntry *entry = entry_for(map, key);
  if (!entry->key) {
    entry->key = key ? key : 1;
    map->count++;
  }
  return &entry->value;
}
