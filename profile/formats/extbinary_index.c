#include "profile/formats/extbinary_index.h"

#include <stdlib.h>

enum { VERSION = 1, POSITION_BYTES = 8, FUNCTION_BYTES = 16 };
static const uint32_t IN_BINARY = 1U << 31;

/* The one with a name comes first. */
static int compare_functions(const void *a, const void *b) {
  const IndexedFunction *x = a, *y = b;
  return x->guid != y->guid ? ORDER(x->guid, y->guid) : ORDER(x->name, y->name);
}

static void write_part(Buffer *out, const Buffer *part) {
  buffer_uleb(out, part->length);
  buffer_append(out, buffer_contents(part));
}

static void write_blocks(Buffer *out, const Indexes *blocks) {
  buffer_uleb(out, blocks->count);
  for (uint32_t i = 0; i < blocks->count; i++)
    buffer_uleb(out, blocks->items[i] - (i ? blocks->items[i - 1] : 0));
}

void index_write(IndexDraft *draft, Buffer *out) {
  buffer_uleb(out, VERSION);
  buffer_u64(out, draft->digest);
  buffer_uleb(out, draft->entry_count);
  for (Indexed table = 0; table < INDEXED_COUNT; table++) {
    buffer_uleb(out, (uint64_t)draft->starts[table].count * POSITION_BYTES);
    for (uint32_t i = 0; i < draft->starts[table].count; i++)
      buffer_u64(out, draft->starts[table].items[i]);
  }

  Arena scratch = {0};
  Buffer functions = {.arena = &scratch}, blocks = {.arena = &scratch};
  buffer_uleb(&blocks, 0); /* the list of all those that have no samples */
  vec_sort(&draft->functions, compare_functions);
  for (uint32_t i = 0; i < draft->functions.count;) {
    IndexedFunction function = draft->functions.items[i];
    for (; i < draft->functions.count && draft->functions.items[i].guid == function.guid; i++)
      function.in_binary |= draft->functions.items[i].in_binary;
    if (blocks.length > UINT32_MAX) /* which takes billions of contexts */
      out_of_memory();
    buffer_u64(&functions, function.guid);
    buffer_fixed(&functions, function.name | (function.in_binary ? IN_BINARY : 0), 4);
    buffer_fixed(&functions, function.blocks.count ? blocks.length : 0, 4);
    if (function.blocks.count)
      write_blocks(&blocks, &function.blocks);
  }
  write_part(out, &functions);
  write_part(out, &blocks);
  arena_free(&scratch);
}

static Str read_part(Cursor *cursor, size_t item_bytes) {
  Str part = cursor_bytes(cursor, cursor_uleb(cursor));
  if (part.length % item_bytes)
    cursor_fail(cursor, "a list ends inside an item");
  return part;
}

bool index_open(Index *index, Str section) {
  *index = (Index){.cursor = {.bytes = section}};
  Cursor *cursor = &index->cursor;
  if (cursor_uleb(cursor) != VERSION)
    return false;
  index->digest = cursor_u64(cursor);
  index->entry_count = cursor_uleb32(cursor);
  for (Indexed table = 0; table < INDEXED_COUNT; table++)
    index->starts[table] = read_part(cursor, POSITION_BYTES);
  index->functions = read_part(cursor, FUNCTION_BYTES);
  index->blocks = read_part(cursor, 1);
  return !cursor->problem;
}

static int compare_stored_guid(const void *key, const void *stored) {
  Guid guid = cursor_u64(&(Cursor){.bytes = {stored, sizeof guid}});
  return ORDER(*(const Guid *)key, guid);
}

bool index_find(Index *index, Arena *arena, Guid guid, IndexedFunction *function) {
  const char *stored =
      bsearch(&guid, index->functions.data, index->functions.length / FUNCTION_BYTES,
              FUNCTION_BYTES, compare_stored_guid);
  if (!stored)
    return false;
  Cursor fields = {{stored, FUNCTION_BYTES}, sizeof guid, NULL}, list = {.bytes = index->blocks};
  uint32_t name = (uint32_t)cursor_fixed(&fields, 4);
  *function = (IndexedFunction){guid, name & ~IN_BINARY, name & IN_BINARY, {0}};
  cursor_seek(&list, cursor_fixed(&fields, 4));
  uint64_t block = 0;
  for (uint32_t left = cursor_item_count(&list, 1); left && !list.problem; left--) {
    block += cursor_uleb32(&list);
    if (block * INDEX_BLOCK >= index->entry_count)
      cursor_fail(&list, "a block is outside its table");
    vec_push(arena, &function->blocks, (uint32_t)block);
  }
  if (list.problem)
    cursor_fail(&index->cursor, list.problem);
  return !list.problem;
}

uint64_t index_block_start(Index *index, Indexed table, uint32_t block) {
  Cursor cursor = {.bytes = index->starts[table]};
  cursor_seek(&cursor, (uint64_t)block * POSITION_BYTES);
  uint64_t start = cursor_u64(&cursor);
  if (cursor.problem)
    cursor_fail(&index->cursor, "a block is outside its table");
  return start;
}
