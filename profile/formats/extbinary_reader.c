/* The tables are skimmed to learn which entries the selection wants. Only those are decoded, found
 * through the offset table, and only the names that they use are hashed and copied.
 *
 * An entry is known by an index: into the context table, or in the nested layout the name table. */
#include "profile/formats/extbinary.h"

#include "profile/formats/extbinary_sections.h"
#include "support/count.h"
#include "support/cursor.h"

#include <inttypes.h>

typedef struct Name {
  Str text; /* empty for an MD5 name */
  Guid md5;
  const Symbol *symbol; /* once used */
  bool selected;
} Name;

typedef struct Entry {
  size_t frames; /* the position in the context table */
  Node *node;    /* once loaded */
  bool wanted;
} Entry;

typedef struct Reader {
  Profile *profile;
  const Selection *only;
  Arena scratch;
  Name *names;
  Entry *entries;
  uint32_t name_count, entry_count, loaded_count;
  Str context_table;
  VEC(uint64_t) offsets; /* of the wanted entries in the next samples section */
  bool has_offsets;
  uint32_t metadata_flags;
} Reader;

static const char TOO_DEEP[] = "a context is deeper than any real one";

static bool has_contexts(const Reader *reader) {
  return reader->profile->kind.layout == LAYOUT_CONTEXT;
}

static void read_summary(Reader *reader, Cursor *cursor, uint32_t flags) {
  Profile *profile = reader->profile;
  profile->kind.layout = flags & SUMMARY_CONTEXTS ? LAYOUT_CONTEXT : LAYOUT_NESTED;
  profile->kind.partial = flags & SUMMARY_PARTIAL;
  profile->kind.flow_sensitive = flags & SUMMARY_FLOW_SENSITIVE;
  profile->kind.preinlined = flags & SUMMARY_PREINLINED;
  if (flags & SUMMARY_VTABLES)
    cursor_fail(cursor, "vtable profiles are not supported");

  Summary *summary = &profile->summary;
  summary->total_count = cursor_uleb(cursor);
  summary->max_count = cursor_uleb(cursor);
  summary->max_head_count = cursor_uleb(cursor);
  summary->record_count = cursor_uleb(cursor);
  summary->function_count = cursor_uleb(cursor);
  SummaryEntry last = {.min_count = UINT64_MAX};
  for (uint32_t left = cursor_item_count(cursor, 3); left && !cursor->problem; left--) {
    SummaryEntry entry = {.cutoff = cursor_uleb32(cursor)};
    entry.min_count = cursor_uleb(cursor);
    entry.record_count = cursor_uleb(cursor);
    if (entry.cutoff < last.cutoff || entry.cutoff > CUTOFF_SCALE)
      cursor_fail(cursor, "the cut-offs are out of order");
    vec_push(&profile->arena, &summary->entries, entry);
    last = entry;
  }
  /* LLVM's passes abort on a summary that cannot tell them what is cold. */
  if (last.cutoff < COLD_CUTOFF)
    cursor_fail(cursor, "the cut-offs do not reach 99.9999%");
}

static void read_names(Reader *reader, Cursor *cursor, uint32_t flags) {
  reader->profile->kind.unique_names = flags & NAMES_UNIQUE;
  reader->name_count = cursor_item_count(cursor, 1);
  reader->names = NEW_ARRAY(&reader->scratch, Name, reader->name_count);
  for (uint32_t i = 0; i < reader->name_count; i++) {
    Name *name = &reader->names[i];
    if (flags & NAMES_MD5)
      name->md5 = flags & NAMES_FIXED_LENGTH ? cursor_u64(cursor) : cursor_uleb(cursor);
    else
      name->text = cursor_string(cursor);
    if (!reader->only)
      continue;
    Selected *selected = selection_meet(reader->only, name->md5, name->text);
    if (selected)
      selected->mentioned = name->selected = true;
  }
  if (has_contexts(reader))
    return;
  reader->entry_count = reader->name_count;
  reader->entries = NEW_ARRAY(&reader->scratch, Entry, reader->entry_count);
  for (uint32_t i = 0; i < reader->entry_count; i++)
    reader->entries[i].wanted = !reader->only || reader->names[i].selected;
}

/* These three return NULL when the cursor has failed. */
static Name *read_name(Reader *reader, Cursor *cursor) {
  uint64_t index = cursor_uleb(cursor);
  if (index >= reader->name_count)
    cursor_fail(cursor, "a name's index is outside the name table");
  return cursor->problem ? NULL : &reader->names[index];
}

static Entry *read_entry(Reader *reader, Cursor *cursor) {
  uint64_t index = cursor_uleb(cursor);
  if (index >= reader->entry_count)
    cursor_fail(cursor, "an entry's index is outside its table");
  return cursor->problem ? NULL : &reader->entries[index];
}

static const Symbol *symbol_of(Reader *reader, Name *name) {
  if (name && !name->symbol)
    name->symbol = profile_symbol(
        reader->profile, name->text.length ? name_guid(name->text) : name->md5, name->text);
  return name ? name->symbol : NULL;
}

static Location read_location(Cursor *cursor) {
  uint32_t id = cursor_uleb32(cursor);
  return (Location){id, cursor_uleb32(cursor)};
}

static void read_contexts(Reader *reader, Cursor *cursor, uint32_t flags) {
  (void)flags;
  if (!has_contexts(reader)) {
    if (cursor_uleb(cursor))
      cursor_fail(cursor, "there are contexts, though the summary says that there are none");
    return;
  }
  reader->context_table = cursor->bytes;
  reader->entry_count = cursor_item_count(cursor, 4);
  reader->entries = NEW_ARRAY(&reader->scratch, Entry, reader->entry_count);
  for (uint32_t i = 0; i < reader->entry_count && !cursor->problem; i++) {
    Entry *entry = &reader->entries[i];
    *entry = (Entry){.frames = cursor->position, .wanted = !reader->only};
    uint32_t depth = cursor_item_count(cursor, 3);
    if (!depth || depth > MAX_CONTEXT_DEPTH)
      cursor_fail(cursor, depth ? TOO_DEEP : "a context has no frames");
    for (; depth && !cursor->problem; depth--) {
      const Name *name = read_name(reader, cursor);
      entry->wanted |= name && name->selected;
      read_location(cursor);
    }
  }
}

/* Creates the entry's node, and those above it. Returns the node's depth. */
static uint32_t place_entry(Reader *reader, Entry *entry) {
  if (!has_contexts(reader)) {
    Name *name = &reader->names[entry - reader->entries];
    entry->node = profile_root(reader->profile, symbol_of(reader, name));
    return 1;
  }
  Cursor frames = {reader->context_table, entry->frames, NULL}; /* checked by read_contexts */
  uint32_t depth = cursor_uleb32(&frames);
  entry->node = profile_root(reader->profile, symbol_of(reader, read_name(reader, &frames)));
  for (uint32_t i = 1; i < depth; i++) {
    Location site = read_location(&frames);
    const Symbol *function = symbol_of(reader, read_name(reader, &frames));
    entry->node = node_child(reader->profile, entry->node, site, function);
  }
  return depth;
}

static void read_offsets(Reader *reader, Cursor *cursor, uint32_t flags) {
  (void)flags;
  reader->has_offsets = true;
  reader->offsets.count = 0;
  for (uint32_t left = cursor_item_count(cursor, 2); left && !cursor->problem; left--) {
    const Entry *entry = read_entry(reader, cursor);
    uint64_t offset = cursor_uleb(cursor);
    if (entry && entry->wanted)
      vec_push(&reader->scratch, &reader->offsets, offset);
  }
}

static void read_record(Reader *reader, Cursor *cursor, Node *node) {
  Record *record = node_record(reader->profile, node, read_location(cursor));
  record->count = count_add(record->count, cursor_uleb(cursor));
  for (uint32_t left = cursor_item_count(cursor, 2); left; left--) {
    const Symbol *callee = symbol_of(reader, read_name(reader, cursor));
    if (!callee)
      return;
    CallTarget *target = record_target(reader->profile, record, callee);
    target->count = count_add(target->count, cursor_uleb(cursor));
  }
}

static void read_body(Reader *reader, Cursor *cursor, Node *node, uint32_t depth) {
  node->sampled = true;
  node->total = count_add(node->total, cursor_uleb(cursor));
  uint32_t records = cursor_item_count(cursor, 4);
  if (records)
    vec_reserve(&reader->profile->arena, &node->body, records);
  for (; records && !cursor->problem; records--)
    read_record(reader, cursor, node);

  for (uint32_t left = cursor_item_count(cursor, 6); left; left--) {
    if (depth == MAX_CONTEXT_DEPTH)
      cursor_fail(cursor, TOO_DEEP);
    Location site = read_location(cursor);
    const Symbol *callee = symbol_of(reader, read_name(reader, cursor));
    if (!callee)
      return;
    read_body(reader, cursor, node_child(reader->profile, node, site, callee), depth + 1);
  }
}

static void read_one_entry(Reader *reader, Cursor *cursor) {
  uint64_t head = cursor_uleb(cursor);
  Entry *entry = read_entry(reader, cursor);
  if (!entry)
    return;
  if (entry->node) {
    cursor_fail(cursor, "an entry appears twice");
    return;
  }
  uint32_t depth = place_entry(reader, entry);
  reader->loaded_count++;
  entry->node->head = count_add(entry->node->head, head);
  read_body(reader, cursor, entry->node, depth);
}

static void read_samples(Reader *reader, Cursor *cursor, uint32_t flags) {
  (void)flags;
  if (reader->only && reader->has_offsets) {
    for (uint32_t i = 0; i < reader->offsets.count && !cursor->problem; i++) {
      cursor_seek(cursor, reader->offsets.items[i]);
      read_one_entry(reader, cursor);
    }
    cursor_seek(cursor, cursor->bytes.length);
  }
  while (cursor_left(cursor))
    read_one_entry(reader, cursor);
  reader->has_offsets = false;
}

/* Applies one node's metadata, or skips it if `node` is NULL. Returns whether it names a selected
 * inlinee. */
static bool read_node_metadata(Reader *reader, Cursor *cursor, Node *node, uint32_t depth) {
  uint64_t checksum = reader->metadata_flags & METADATA_CHECKSUMS ? cursor_uleb(cursor) : 0;
  uint32_t attributes = reader->metadata_flags & METADATA_ATTRIBUTES ? cursor_uleb32(cursor) : 0;
  if (node) {
    node->checksum = checksum;
    node->attributes = attributes;
  }
  bool selected = false;
  for (uint32_t left = has_contexts(reader) ? 0 : cursor_item_count(cursor, 4); left; left--) {
    if (depth == MAX_CONTEXT_DEPTH)
      cursor_fail(cursor, TOO_DEEP);
    Location site = read_location(cursor);
    Name *name = read_name(reader, cursor);
    if (!name)
      break;
    Node *child = node ? node_find_child(node, site, symbol_of(reader, name)->guid) : NULL;
    if (node && !child)
      cursor_fail(cursor, "an inlinee has metadata but no samples");
    selected |= read_node_metadata(reader, cursor, child, depth + 1) || name->selected;
  }
  return selected;
}

/* Runs before the samples are read, since in the nested layout this is the only index of inlinees:
 * a selected function may have samples inside any other's entry. It runs again after them. */
static void read_metadata(Reader *reader, Cursor *cursor, uint32_t flags) {
  reader->metadata_flags = flags;
  reader->profile->kind.probes |= (flags & METADATA_CHECKSUMS) != 0;
  uint32_t described = 0;
  while (cursor_left(cursor)) {
    Entry *entry = read_entry(reader, cursor);
    if (entry) {
      entry->wanted |= read_node_metadata(reader, cursor, entry->node, 1);
      described += entry->node != NULL;
    }
  }
  if (reader->profile->kind.probes && described < reader->loaded_count)
    cursor_fail(cursor, "an entry has no checksum");
}

static void read_symbol_list(Reader *reader, Cursor *cursor, uint32_t flags) {
  (void)flags;
  Profile *profile = reader->profile;
  while (cursor_left(cursor)) {
    Str name = cursor_string(cursor);
    if (reader->only) {
      Selected *selected = selection_meet(reader->only, 0, name);
      if (selected)
        selected->in_binary = true;
    } else {
      name.data = arena_string(&profile->arena, name.data, name.length);
      vec_push(&profile->arena, &profile->binary_symbols, name);
    }
  }
}

typedef void SectionReader(Reader *reader, Cursor *cursor, uint32_t flags);

static bool read_section(Reader *reader, const Section *stored, SectionReader *read, Error *error) {
  Section section = *stored;
  const char *name = section_name(section.type);
  if (section.compressed && !section_decompress(&reader->scratch, &section, error))
    return fail_within(error, "%s section, at byte %" PRIu64, name, section.offset);
  Cursor cursor = {.bytes = section.bytes};
  read(reader, &cursor, section.flags);
  if (cursor_left(&cursor))
    cursor_fail(&cursor, "there is data after the section's last item");
  if (!cursor.problem)
    return true;
  if (section.compressed)
    return fail(error, "%s section, at byte %zu of its contents: %s", name, cursor.position,
                cursor.problem);
  return fail(error, "%s section, at byte %" PRIu64 ": %s", name, section.offset + cursor.position,
              cursor.problem);
}

static bool read_single(Reader *reader, const Sections *sections, SectionType type, bool required,
                        SectionReader *read, Error *error) {
  const Section *found = NULL;
  for (uint32_t i = 0; i < sections->count; i++) {
    if (sections->items[i].type != type)
      continue;
    if (found)
      return fail(error, "the header lists two %s sections", section_name(type));
    found = &sections->items[i];
  }
  if (!found)
    return !required || fail(error, "the header lists no %s section", section_name(type));
  return read_section(reader, found, read, error);
}

/* There may be several samples sections, each after its offset table. */
static bool read_entries(Reader *reader, const Sections *sections, Error *error) {
  bool found = false;
  for (uint32_t i = 0; i < sections->count; i++) {
    const Section *section = &sections->items[i];
    if (section->type == SECTION_OFFSETS && !read_section(reader, section, read_offsets, error))
      return false;
    if (section->type == SECTION_SAMPLES && !read_section(reader, section, read_samples, error))
      return false;
    found |= section->type == SECTION_SAMPLES && section->bytes.length;
  }
  return found || fail(error, "the file holds no samples; record the profile again");
}

static bool read_file(Reader *reader, Str bytes, Error *error) {
  Sections sections = {0};
  return sections_read(&reader->scratch, bytes, &sections, error) &&
         read_single(reader, &sections, SECTION_SUMMARY, true, read_summary, error) &&
         read_single(reader, &sections, SECTION_NAMES, true, read_names, error) &&
         read_single(reader, &sections, SECTION_CONTEXTS, has_contexts(reader), read_contexts,
                     error) &&
         (!reader->only || has_contexts(reader) ||
          read_single(reader, &sections, SECTION_METADATA, false, read_metadata, error)) &&
         read_entries(reader, &sections, error) &&
         read_single(reader, &sections, SECTION_METADATA, false, read_metadata, error) &&
         read_single(reader, &sections, SECTION_SYMBOL_LIST, false, read_symbol_list, error);
}

bool extbinary_read(Profile *profile, const char *path, Str bytes, const Selection *only,
                    Error *error) {
  Reader reader = {.profile = profile, .only = only};
  bool read = read_file(&reader, bytes, error) || fail_within(error, "%s", path);
  arena_free(&reader.scratch);
  return read;
}
