#include "profile/formats/extbinary/index.h"

#include "profile/formats/selection.h"

enum { VERSION = 1, POSITION_BYTES = 8, FUNCTION_BYTES = 16, CHECKSUM_BYTES = 12 };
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

static void write_functions(IndexDraft *draft, Buffer *out) {
  Arena scratch = {0};
  Buffer functions = {.arena = &scratch}, blocks = {.arena = &scratch};
  buffer_uleb(&blocks, 0); /* the list of all those that have no samples */
  vec_sort(&draft->functions, compare_functions);
  const IndexedFunction *all = draft->functions.items;
  for (uint32_t i = 0; i < draft->functions.count;) {
    IndexedFunction function = all[i];
    for (i++;
         i < draft->functions.count && all[i].guid == function.guid && all[i].name == INDEX_NO_NAME;
         i++)
      function.in_binary = true;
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

static int compare_checksums(const void *a, const void *b) {
  const IndexedChecksum *x = a, *y = b;
  return x->checksum != y->checksum ? ORDER(x->checksum, y->checksum) : ORDER(x->name, y->name);
}

static void write_checksums(IndexDraft *draft, Buffer *out) {
  Arena scratch = {0};
  Buffer rows = {.arena = &scratch};
  vec_sort(&draft->checksums, compare_checksums);
  const IndexedChecksum *all = draft->checksums.items;
  for (uint32_t first = 0, i = 0; first < draft->checksums.count; first = i) {
    size_t start = rows.length;
    for (; i < draft->checksums.count && all[i].checksum == all[first].checksum; i++) {
      if (i > first && all[i].name == all[i - 1].name)
        continue;
      buffer_u64(&rows, all[i].checksum);
      buffer_fixed(&rows, all[i].name, 4);
    }
    if ((rows.length - start) / CHECKSUM_BYTES > MAX_LOOKALIKES)
      rows.length = start;
  }
  write_part(out, &rows);
  arena_free(&scratch);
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

  write_functions(draft, out);
  write_checksums(draft, out);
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
  index->checksums = read_part(cursor, CHECKSUM_BYTES);
  return !cursor->problem;
}

/* Rows start with a 64-bit key, and are sorted by it. Returns those that have this one. */
static Cursor find_rows(Str table, size_t row_bytes, uint64_t key) {
  Cursor cursor = {.bytes = table};
  size_t first = 0, count = table.length / row_bytes;
  for (size_t high = count; first < high;) {
    size_t middle = first + (high - first) / 2;
    cursor_seek(&cursor, middle * row_bytes);
    if (cursor_u64(&cursor) < key)
      first = middle + 1;
    else
      high = middle;
  }
  size_t end = first;
  for (; end < count; end++) {
    cursor_seek(&cursor, end * row_bytes);
    if (cursor_u64(&cursor) != key)
      break;
  }
  return (Cursor){{table.data, end * row_bytes}, first * row_bytes, NULL};
}

static Indexes read_blocks(Index *index, Arena *arena, uint64_t position) {
  Indexes blocks = {0};
  Cursor list = {.bytes = index->blocks};
  cursor_seek(&list, position);
  uint64_t block = 0;
  for (uint32_t left = cursor_item_count(&list, 1); left && !list.problem; left--) {
    block += cursor_uleb32(&list);
    if (block * INDEX_BLOCK < index->entry_count)
      vec_push(arena, &blocks, (uint32_t)block);
    else
      cursor_fail(&list, "a block is outside its table");
  }
  if (list.problem)
    cursor_fail(&index->cursor, list.problem);
  return blocks;
}

void index_find(Index *index, Arena *arena, Guid guid, IndexedFunctions *found) {
  for (Cursor rows = find_rows(index->functions, FUNCTION_BYTES, guid); cursor_left(&rows);) {
    cursor_u64(&rows);
    uint32_t name = (uint32_t)cursor_fixed(&rows, 4);
    Indexes blocks = read_blocks(index, arena, cursor_fixed(&rows, 4));
    vec_push(arena, found, (IndexedFunction){guid, name & ~IN_BINARY, name & IN_BINARY, blocks});
  }
}

void index_find_checksum(Index *index, Arena *arena, uint64_t checksum, Indexes *names) {
  for (Cursor rows = find_rows(index->checksums, CHECKSUM_BYTES, checksum); cursor_left(&rows);) {
    cursor_u64(&rows);
    vec_push(arena, names, (uint32_t)cursor_fixed(&rows, 4));
  }
}

uint64_t index_block_start(Index *index, Indexed table, uint32_t block) {
  Cursor cursor = {.bytes = index->starts[table]};
  cursor_seek(&cursor, (uint64_t)block * POSITION_BYTES);
  uint64_t start = cursor_u64(&cursor);
  if (cursor.problem)
    cursor_fail(&index->cursor, "a block is outside its table");
  return start;
}
