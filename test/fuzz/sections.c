/* The sections of a binary that we decode ourselves. What was read must be found again. */
#include "probes/sections.h"
#include "support/count.h"
#include "support/cursor.h"
#include "test/fuzz/fuzz.h"
#include "tools/layout/block_map.h"
#include "tools/profgen/binary/line_rows.h"

/* The linker has dropped one function in four. */
static bool find_symbol(void *self, Guid symbol, const FunctionNote *note, uint64_t *address) {
  (void)self, (void)note;
  *address = symbol >> 8;
  return symbol % 4 != 0;
}

static void look_up_probe(const ProbeTable *table, const PlacedProbe *probe) {
  uint32_t first = probe_table_search(table, probe->address);
  fuzz_require(first < table->by_address.count &&
                   table->by_address.items[first]->address == probe->address,
               "a probe is found at its address");
  fuzz_require(probe->kind == PROBE_BLOCK || probe_table_call_at(table, probe->address),
               "a call is found at its address");
  fuzz_require(!probe->previous || table->probes.items[probe->previous - 1].body == probe->body,
               "a body's probes are linked to each other");
  const ProbeBody *outer = probe_table_outer_body(table, probe->address, UINT64_MAX);
  fuzz_require(probe->address == UINT64_MAX || (outer && !outer->caller),
               "a probe is in a function");
}

static Str take_section(Cursor *cursor, uint64_t length) {
  return cursor_bytes(cursor, count_min(length, cursor_left(cursor)));
}

/* Each section but .pseudo_probe, the last, follows two bytes with its length. The top bit of the
 * first length says that units and notes follow the descriptors. */
void fuzz_probes(Str input) {
  enum { HAS_UNITS = 0x8000 };
  Arena arena = {0};
  Cursor cursor = {.bytes = input};
  uint64_t length = cursor_fixed(&cursor, 2);
  ProbeSections sections = {.descriptors = take_section(&cursor, length % HAS_UNITS)};
  if (length & HAS_UNITS) {
    sections.units = take_section(&cursor, cursor_fixed(&cursor, 2));
    sections.notes = take_section(&cursor, cursor_fixed(&cursor, 2));
  }
  sections.probes = take_section(&cursor, UINT64_MAX);
  ProbeTable table = {0};
  Error error;
  if (probe_table_read(&arena, sections, find_symbol, NULL, &table, &error))
    for (uint32_t i = 0; i < table.probes.count; i++)
      look_up_probe(&table, &table.probes.items[i]);
  arena_free(&arena);
}

static void look_up_block(const BlockMap *map, const MachineBlock *block) {
  fuzz_require(block->function < map->functions.count, "a block is in a function");
  const MappedFunction *function = &map->functions.items[block->function];
  fuzz_require((size_t)(block - map->blocks.items) - function->first < function->count,
               "a function lists its blocks");
  fuzz_require(!block->size || block_map_find(map, block->address),
               "some block is found where one starts");
  const MachineBlock *next = block_map_after(map, block);
  fuzz_require(!next || next->function == block->function, "a block falls into its own function");
}

void fuzz_block_map(Str input) {
  Arena arena = {0};
  BlockMap map = {0};
  Error error;
  if (block_map_read(&arena, input, &map, &error))
    for (uint32_t i = 0; i < map.blocks.count; i++)
      look_up_block(&map, &map.blocks.items[i]);
  arena_free(&arena);
}

void fuzz_block_keys(Str input) {
  Arena arena = {0};
  KeyedFunctions functions;
  Error error;
  if (block_keys_read(&arena, input, &functions, &error))
    for (uint32_t i = 0; i < functions.count; i++)
      fuzz_require(functions.items[i].ids.count == functions.items[i].keys.count,
                   "each block has a key");
  arena_free(&arena);
}

static void check_row(void *self, LineRow row) {
  (void)self;
  fuzz_require(row.start != 0, "rows of code that the linker dropped are not visited");
}

void fuzz_line_rows(Str input) {
  line_rows_visit(input, check_row, NULL);
}
