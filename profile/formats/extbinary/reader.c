/* Decodes the entries that the tables have chosen, and hands their nodes to the builder. */
#include "profile/formats/extbinary/extbinary.h"

#include "profile/formats/extbinary/tables.h"
#include "profile/merge.h"
#include "profile/values.h"
#include "support/file.h"
#include "support/parallel.h"

#include <pthread.h>

typedef struct Decoder {
  Tables *tables;
  Builder *builder;
  Cursor samples;
  Cursor metadata; /* of the current entry, which lists its inlinees in the same order */
  Cursor values;   /* likewise */
  bool has_metadata, has_values;
  Arena scratch, draft; /* for a thread, and for one entry */
  Frames frames;
  const char *unreleased;
  Error error;
  bool refused; /* by the builder, which has set the error */
} Decoder;

/* Returns NULL when the samples' cursor has failed. */
static const Symbol *symbol_of(Decoder *decoder, Name *name) {
  if (!name) {
    cursor_fail(&decoder->samples, "a name's index is outside the name table");
    return NULL;
  }
  const Symbol *symbol = atomic_load_explicit(&name->symbol, memory_order_acquire);
  if (!symbol) {
    symbol = builder_symbol(decoder->builder, name->md5, name->text);
    atomic_store_explicit(&name->symbol, symbol, memory_order_release);
  }
  return symbol;
}

static const Symbol *read_symbol(Decoder *decoder, Cursor *cursor) {
  return symbol_of(decoder, tables_read_name(decoder->tables, cursor));
}

static void read_record(Decoder *decoder, Record *record) {
  Cursor *cursor = &decoder->samples;
  record->at = read_location(cursor);
  record->count = cursor_uleb(cursor);
  uint32_t left = cursor_item_count(cursor, 2);
  if (left)
    vec_reserve(&decoder->draft, &record->targets, left);
  for (; left; left--) {
    const Symbol *callee = read_symbol(decoder, cursor);
    record->targets.items[record->targets.count++] = (CallTarget){callee, cursor_uleb(cursor)};
  }
}

static void read_vtables(Decoder *decoder, Node *node) {
  Cursor *cursor = &decoder->samples;
  for (uint32_t sites = cursor_item_count(cursor, 3); sites; sites--) {
    Location at = read_location(cursor);
    for (uint32_t left = cursor_item_count(cursor, 2); left; left--) {
      ValueCount seen = {VALUE_VTABLE, at, .vtable = read_symbol(decoder, cursor)};
      seen.count = cursor_uleb(cursor);
      node_append_value(&decoder->draft, node, seen);
    }
  }
}

static void read_node(Decoder *decoder, uint64_t head);

static void read_inlinees(Decoder *decoder) {
  static const char UNLIKE[] = "the inlinees are not those of the entry's metadata";
  Cursor *cursor = &decoder->samples, *metadata = &decoder->metadata;
  bool described = decoder->has_metadata && !tables_have_contexts(decoder->tables);
  uint32_t left = cursor_item_count(cursor, 6);
  if (described && cursor_uleb(metadata) != left)
    cursor_fail(cursor, UNLIKE);
  for (; left && !cursor->problem; left--) {
    if (decoder->frames.count == MAX_CONTEXT_DEPTH)
      cursor_fail(cursor, TOO_DEEP);
    Location site = read_location(cursor);
    const Symbol *callee = read_symbol(decoder, cursor);
    if (described && (location_compare(read_location(metadata), site) != 0 ||
                      read_symbol(decoder, metadata) != callee))
      cursor_fail(cursor, UNLIKE);
    if (cursor->problem)
      return;
    frames_push(&decoder->scratch, &decoder->frames, site, callee);
    read_node(decoder, 0);
    decoder->frames.count--;
  }
}

static void read_node(Decoder *decoder, uint64_t head) {
  const Tables *tables = decoder->tables;
  Cursor *cursor = &decoder->samples;
  Node node = {.head = head, .total = cursor_uleb(cursor), .sampled = true};
  if (decoder->has_metadata)
    read_metadata(&decoder->metadata, tables->metadata->flags, &node);
  if (decoder->has_values)
    value_section_read_node(&tables->values, &decoder->values, &decoder->draft, &node);
  node.body.count = node.body.capacity = cursor_item_count(cursor, 4);
  node.body.items = NEW_ARRAY(&decoder->draft, Record, node.body.count);
  for (uint32_t i = 0; i < node.body.count && !cursor->problem; i++)
    read_record(decoder, &node.body.items[i]);
  read_inlinees(decoder);
  if (tables->has_vtables)
    read_vtables(decoder, &node);
  if (cursor->problem)
    return;
  node_normalize(&decoder->draft, &node);
  decoder->refused = !builder_add(decoder->builder, &decoder->frames, &node,
                                  tables->reading->origin, &decoder->error);
  if (decoder->refused)
    cursor_fail(cursor, decoder->error.message);
}

static void read_frames(Decoder *decoder, const Entry *entry) {
  Tables *tables = decoder->tables;
  decoder->frames.count = 0;
  Cursor frames = {tables->context_table->bytes, entry->frames, NULL};
  Location site = {0};
  for (uint32_t left = cursor_uleb32(&frames); left; left--) {
    const Symbol *function = read_symbol(decoder, &frames);
    if (!function)
      return;
    frames_push(&decoder->scratch, &decoder->frames, site, function);
    site = read_location(&frames);
  }
}

static void read_entry(Decoder *decoder) {
  Tables *tables = decoder->tables;
  Cursor *cursor = &decoder->samples;
  uint64_t head = cursor_uleb(cursor);
  Cursor name = *cursor;
  Entry *entry = tables_read_entry(tables, cursor);
  if (!entry)
    return;
  if (atomic_exchange_explicit(&entry->loaded, true, memory_order_relaxed))
    cursor_fail(cursor, "an entry appears twice");
  if (tables_have_contexts(tables) && !entry->frames)
    cursor_fail(cursor, "an entry is not where the offset table has it");
  if (tables->reading->kind.probes && !entry->metadata)
    cursor_fail(cursor, "an entry has no checksum");
  if (cursor->problem)
    return;

  if (tables_have_contexts(tables)) {
    read_frames(decoder, entry);
  } else {
    const Symbol *function = read_symbol(decoder, &name);
    decoder->frames.count = 0;
    if (function)
      frames_push(&decoder->scratch, &decoder->frames, (Location){0}, function);
  }
  decoder->has_metadata = entry->metadata;
  if (entry->metadata)
    decoder->metadata = (Cursor){tables->metadata->bytes, entry->metadata, NULL};
  decoder->values = value_section_find(&tables->values, (uint32_t)(entry - tables->entries));
  decoder->has_values = cursor_left(&decoder->values);
  read_node(decoder, head);
  if (!cursor->problem && cursor_left(&decoder->values))
    cursor_fail(&decoder->values, "an entry has more inlinees than in the samples");
  arena_reset(&decoder->draft);
}

/* Stretches come in the order of the file, so the pages before this one are done with. */
static void release_behind(Decoder *decoder, const char *start, const char *end) {
  enum { WORTH_A_CALL = 1 << 20 };
  if (!decoder->unreleased || decoder->unreleased > start)
    decoder->unreleased = start;
  if (end - decoder->unreleased < WORTH_A_CALL)
    return;
  file_release((Str){decoder->unreleased, (size_t)(end - decoder->unreleased)});
  decoder->unreleased = end;
}

static bool read_stretch(Decoder *decoder, Stretch stretch) {
  Cursor *cursor = &decoder->samples;
  *cursor = (Cursor){.bytes = stretch.section->bytes};
  decoder->values = (Cursor){0};
  cursor_seek(cursor, stretch.start);
  do
    read_entry(decoder);
  while (!cursor->problem && !decoder->values.problem && cursor->position < stretch.end);
  if (stretch.end && cursor->position > stretch.end)
    cursor_fail(cursor, "an entry is not where the offset table has it");
  if (decoder->tables->reading->is_mapped && !stretch.section->inflated)
    release_behind(decoder, cursor->bytes.data + stretch.start,
                   cursor->bytes.data + cursor->position);
  return !decoder->refused && section_check(stretch.section, cursor, &decoder->error) &&
         (!decoder->values.problem ||
          section_check(decoder->tables->value_table, &decoder->values, &decoder->error));
}

typedef struct Reader {
  Tables tables;
  atomic_uint next;
  pthread_mutex_t lock;
  atomic_uint failed; /* the first stretch to fail, or UINT32_MAX */
  Error *error;
} Reader;

static void read_stretches(void *self, size_t thread) {
  (void)thread;
  Reader *reader = self;
  Tables *tables = &reader->tables;
  Decoder decoder = {.tables = tables,
                     .builder = tables->reading->builders[tables->reading->kind.layout]};
  for (uint32_t i = reader->next++; i < tables->stretches.count && i < reader->failed;
       i = reader->next++) {
    if (read_stretch(&decoder, tables->stretches.items[i]))
      continue;
    pthread_mutex_lock(&reader->lock);
    if (i < reader->failed) {
      reader->failed = i;
      *reader->error = decoder.error;
    }
    pthread_mutex_unlock(&reader->lock);
  }
  arena_free(&decoder.scratch);
  arena_free(&decoder.draft);
}

bool extbinary_read(Reading *reading, Str bytes, Error *error) {
  Reader reader = {{.reading = reading}, 0, PTHREAD_MUTEX_INITIALIZER, UINT32_MAX, error};
  bool read = tables_skim(&reader.tables, bytes, error);
  if (read) {
    /* With a selection, names are looked up as they are met, which takes one thread. */
    bool shares = reading->threads && !reading->only && reader.tables.stretches.count > 1;
    unsigned threads = shares ? reading->threads : 1;
    parallel_for(threads, threads, read_stretches, &reader);
  }
  arena_free(&reader.tables.arena);
  return read && reader.failed == UINT32_MAX;
}

bool extbinary_stored_digest(Str bytes, uint64_t *digest) {
  Arena scratch = {0};
  Sections sections = {0};
  Error ignored;
  Index index;
  bool found = false;
  if (extbinary_recognize(bytes) && sections_read(&scratch, bytes, &sections, &ignored))
    for (uint32_t i = 0; i < sections.count && !found; i++)
      found =
          sections.items[i].type == SECTION_INDEX && index_open(&index, sections.items[i].bytes);
  if (found)
    *digest = index.digest;
  arena_free(&scratch);
  return found;
}
