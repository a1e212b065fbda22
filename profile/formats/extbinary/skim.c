#include "profile/formats/extbinary/skim.h"

void skim_name(const Tables *tables, Cursor *cursor, Name *name) {
  uint32_t flags = tables->name_table->flags;
  if (flags & NAMES_MD5)
    name->md5 = flags & NAMES_FIXED_LENGTH ? cursor_u64(cursor) : cursor_uleb(cursor);
  else
    name->text = cursor_string(cursor);
  /* llvm-profdata writes an MD5 name as a number, unless it is told to keep MD5s. */
  if (name->text.length && str_to_number(name->text, UINT64_MAX, &name->md5))
    name->text = (Str){0};
  name->skimmed = !cursor->problem;
}

/* Reads a name's number, without needing the name. Returns NULL when the cursor has failed. */
static const Name *skim_number(const Tables *tables, Cursor *cursor) {
  uint64_t number = cursor_uleb(cursor);
  if (number >= tables->name_count)
    cursor_fail(cursor, "a name's index is outside the name table");
  return cursor->problem ? NULL : &tables->names[number];
}

static void skim_name_block(Tables *tables, uint32_t block) {
  Cursor cursor = {.bytes = tables->name_table->bytes};
  cursor_seek(&cursor, index_block_start(&tables->index, INDEXED_NAMES, block));
  for (uint32_t i = block * INDEX_BLOCK; i / INDEX_BLOCK == block && i < tables->name_count; i++)
    skim_name(tables, &cursor, &tables->names[i]);
}

Name *tables_name(Tables *tables, uint64_t number) {
  if (number >= tables->name_count)
    return NULL;
  if (!tables->names[number].skimmed && tables->has_index)
    skim_name_block(tables, (uint32_t)number / INDEX_BLOCK);
  return tables->names[number].skimmed ? &tables->names[number] : NULL;
}

Name *tables_read_name(Tables *tables, Cursor *cursor) {
  Name *name = tables_name(tables, cursor_uleb(cursor));
  if (!name)
    cursor_fail(cursor, "a name's index is outside the name table");
  return cursor->problem ? NULL : name;
}

Entry *tables_read_entry(Tables *tables, Cursor *cursor) {
  uint64_t number = cursor_uleb(cursor);
  if (number >= tables->entry_count)
    cursor_fail(cursor, "an entry's index is outside its table");
  return cursor->problem ? NULL : &tables->entries[number];
}

void skim_context(Tables *tables, Cursor *cursor, Entry *entry) {
  entry->frames = cursor->position;
  uint32_t depth = cursor_item_count(cursor, 3);
  if (!depth || depth > MAX_CONTEXT_DEPTH)
    cursor_fail(cursor, depth ? TOO_DEEP : "a context has no frames");
  for (; depth && !cursor->problem; depth--) {
    const Name *name = skim_number(tables, cursor);
    if (!name)
      return;
    entry->wanted |= name->selected;
    entry->leaf = (uint32_t)(name - tables->names);
    read_location(cursor);
  }
}

typedef bool InlineeSkimmer(Tables *tables, Cursor *cursor, const Name *name, uint32_t depth);

static bool skim_inlinees(Tables *tables, Cursor *cursor, uint32_t depth, InlineeSkimmer *skim) {
  bool selected = false;
  for (uint32_t left = cursor_item_count(cursor, 4); left && !cursor->problem; left--) {
    if (depth == MAX_CONTEXT_DEPTH)
      cursor_fail(cursor, TOO_DEEP);
    read_location(cursor);
    const Name *name = skim_number(tables, cursor);
    selected |= name && (skim(tables, cursor, name, depth + 1) || name->selected);
  }
  return selected;
}

static bool skim_node_metadata(Tables *tables, Cursor *cursor, const Name *name, uint32_t depth) {
  const Selection *only = tables->reading->only;
  Node node;
  read_metadata(cursor, tables->metadata->flags, &node);
  if (only && only->checksums.count && !tables->has_index)
    selection_meet_checksum(only, node.checksum, name->md5, name->text);
  return !tables_have_contexts(tables) && skim_inlinees(tables, cursor, depth, skim_node_metadata);
}

void skim_metadata(Tables *tables, Cursor *cursor) {
  Entry *entry = tables_read_entry(tables, cursor);
  if (!entry)
    return;
  entry->metadata = cursor->position;
  size_t name = tables_have_contexts(tables) ? entry->leaf : (size_t)(entry - tables->entries);
  entry->wanted |= skim_node_metadata(tables, cursor, &tables->names[name], 1);
}

static void skim_named_counts(Cursor *cursor) {
  for (uint32_t left = cursor_item_count(cursor, 2); left; left--) {
    cursor_uleb(cursor);
    cursor_uleb(cursor);
  }
}

static bool skim_body(Tables *tables, Cursor *cursor, const Name *name, uint32_t depth) {
  (void)name;
  cursor_uleb(cursor);
  for (uint32_t left = cursor_item_count(cursor, 4); left; left--) {
    read_location(cursor);
    cursor_uleb(cursor);
    skim_named_counts(cursor);
  }
  bool selected = skim_inlinees(tables, cursor, depth, skim_body);
  for (uint32_t left = tables->has_vtables ? cursor_item_count(cursor, 3) : 0; left; left--) {
    read_location(cursor);
    skim_named_counts(cursor);
  }
  return selected;
}

bool skim_samples(Tables *tables, Cursor *cursor) {
  cursor_uleb(cursor);
  return tables_read_entry(tables, cursor) && skim_body(tables, cursor, NULL, 1);
}
