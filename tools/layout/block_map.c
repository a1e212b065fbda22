/* A function's entry is a version, a set of features, and one list of blocks for each of its
 * pieces. Numbers are ULEB128, and a block's offset counts from the end of the one before. */
#include "tools/layout/block_map.h"

#include "support/cursor.h"
#include "support/map.h"

/* LLVM 19 writes version 2, and LLVM 22 version 5. */
enum { OLDEST_VERSION = 2, NEWEST_VERSION = 5, WIDE_FEATURES_VERSION = 5 };

enum {
  HAS_ENTRY_COUNT = 1 << 0,
  HAS_FREQUENCIES = 1 << 1,
  HAS_PROBABILITIES = 1 << 2,
  HAS_PIECES = 1 << 3,
  HAS_CALL_SITES = 1 << 5,
  HAS_HASHES = 1 << 6,
  HAS_MEASURED_COUNTS = 1 << 7,
  KNOWN_FEATURES = 0xef, /* the missing bit says that the blocks are left out */
};

enum { FALLS_THROUGH = 1 << 3, LEAST_BLOCK_BYTES = 4, LEAST_PIECE_BYTES = 9 };

static void read_piece(Arena *arena, Cursor *cursor, unsigned features, BlockMap *map) {
  uint64_t address = cursor_u64(cursor);
  for (uint32_t left = cursor_item_count(cursor, LEAST_BLOCK_BYTES); left && !cursor->problem;
       left--) {
    MachineBlock block = {.id = cursor_uleb32(cursor), .function = map->functions.count};
    block.address = address + cursor_uleb32(cursor);
    /* Each call ends a stretch of the block, and the last number is what remains. */
    uint32_t calls = features & HAS_CALL_SITES ? cursor_item_count(cursor, 1) : 0;
    for (uint32_t i = 0; i <= calls && !cursor->problem; i++)
      block.size += cursor_uleb32(cursor);
    block.falls_through = cursor_uleb32(cursor) & FALLS_THROUGH;
    if (features & HAS_HASHES)
      cursor_u64(cursor);
    address = block.address + block.size;
    vec_push(arena, &map->blocks, block);
  }
}

static void skip_numbers(Cursor *cursor, uint64_t count) {
  for (; count && !cursor->problem; count--)
    cursor_uleb(cursor);
}

/* What -pgo-analysis-map adds: the compiler's own estimates. */
static void skip_estimates(Cursor *cursor, unsigned features, uint32_t block_count) {
  unsigned measured = (features & HAS_MEASURED_COUNTS) != 0;
  skip_numbers(cursor, (features & HAS_ENTRY_COUNT) != 0);
  for (uint32_t i = 0; i < block_count; i++) {
    if (features & HAS_FREQUENCIES)
      skip_numbers(cursor, 1 + measured);
    if (features & HAS_PROBABILITIES)
      skip_numbers(cursor, (uint64_t)cursor_item_count(cursor, 2) * (2 + measured));
  }
}

/* gold keeps the maps of the functions that it folds into one. And a function without code has the
 * address of the next. */
static bool has_own_code(Arena *arena, const BlockMap *map, MappedFunction function, Map *entries) {
  for (uint32_t i = function.first; i < function.first + function.count; i++)
    if (map->blocks.items[i].size)
      return !map_slot(arena, entries, map->blocks.items[i].address)->number++;
  return false;
}

static bool read_function(Arena *arena, Cursor *cursor, BlockMap *map, Map *entries, Error *error) {
  unsigned version = (unsigned)cursor_fixed(cursor, 1);
  if (version < OLDEST_VERSION || version > NEWEST_VERSION)
    return fail(error, "it has version %u, and this afdo reads versions %d to %d", version,
                OLDEST_VERSION, NEWEST_VERSION);
  unsigned features = (unsigned)cursor_fixed(cursor, version < WIDE_FEATURES_VERSION ? 1 : 2);
  if (features & ~(unsigned)KNOWN_FEATURES)
    return fail(error, "it has features 0x%x, which this afdo cannot use", features);
  MappedFunction function = {.first = map->blocks.count};
  uint32_t pieces = features & HAS_PIECES ? cursor_item_count(cursor, LEAST_PIECE_BYTES) : 1;
  for (; pieces && !cursor->problem; pieces--)
    read_piece(arena, cursor, features, map);
  function.count = map->blocks.count - function.first;
  skip_estimates(cursor, features, function.count);
  if (has_own_code(arena, map, function, entries))
    vec_push(arena, &map->functions, function);
  else
    map->blocks.count = function.first;
  return !cursor->problem || fail(error, "%s", cursor->problem);
}

static int compare_addresses(const void *a, const void *b) {
  const MachineBlock *x = *(const MachineBlock *const *)a, *y = *(const MachineBlock *const *)b;
  return x->address != y->address ? ORDER(x->address, y->address) : ORDER(x, y);
}

bool block_map_read(Arena *arena, Str section, BlockMap *map, Error *error) {
  Map entries = {0};
  for (Cursor cursor = {.bytes = section}; cursor_left(&cursor);)
    if (!read_function(arena, &cursor, map, &entries, error))
      return fail_within(error, BLOCK_MAP_SECTION ", at byte %zu", cursor.position);
  for (uint32_t i = 0; i < map->blocks.count; i++)
    if (map->blocks.items[i].size)
      vec_push(arena, &map->by_address, &map->blocks.items[i]);
  vec_sort(&map->by_address, compare_addresses);
  return true;
}

static void give_keys(BlockMap *map, MappedFunction *function, const KeyedFunction *keyed) {
  Arena scratch = {0};
  Map by_id = {0};
  for (uint32_t i = 0; i < keyed->ids.count; i++)
    map_slot(&scratch, &by_id, keyed->ids.items[i])->number = keyed->keys.items[i];
  function->has_keys = true;
  for (uint32_t i = function->first; i < function->first + function->count; i++)
    map->blocks.items[i].key = map_number(&by_id, map->blocks.items[i].id);
  arena_free(&scratch);
}

bool block_map_read_keys(Arena *arena, Str section, BlockMap *map, Error *error) {
  KeyedFunctions all;
  if (!block_keys_read(arena, section, &all, error))
    return false;
  for (uint32_t i = 0; i < all.count; i++) {
    const MachineBlock *entry = block_map_find(map, all.items[i].address);
    if (entry && !map->functions.items[entry->function].has_keys)
      give_keys(map, &map->functions.items[entry->function], &all.items[i]);
  }
  return true;
}

bool block_map_is_added(const BlockMap *map, uint32_t block) {
  MappedFunction function = map->functions.items[map->blocks.items[block].function];
  return function.has_keys && block != function.first && !map->blocks.items[block].key;
}

const MachineBlock *block_map_find(const BlockMap *map, uint64_t address) {
  uint32_t low = 0, high = map->by_address.count;
  while (low < high) {
    uint32_t middle = low + (high - low) / 2;
    if (map->by_address.items[middle]->address <= address)
      low = middle + 1;
    else
      high = middle;
  }
  const MachineBlock *block = low ? map->by_address.items[low - 1] : NULL;
  return block && address - block->address < block->size ? block : NULL;
}

const MachineBlock *block_map_after(const BlockMap *map, const MachineBlock *block) {
  const MachineBlock *next = block + 1;
  bool exists = next < map->blocks.items + map->blocks.count && next->function == block->function;
  return exists && block->falls_through ? next : NULL;
}
