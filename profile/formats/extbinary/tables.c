#include "profile/formats/extbinary/tables.h"

#include "profile/formats/extbinary/skim.h"

/* A whole file is decoded in stretches of about this size, so that threads can share it. */
enum { STRETCH_BYTES = 256 << 10 };

#define FOREIGN_INDEX "the index is not that of this file"

static bool find_single(Tables *tables, SectionType type, bool required, Section **found,
                        Error *error) {
  *found = NULL;
  for (uint32_t i = 0; i < tables->sections.count; i++) {
    if (tables->sections.items[i].type != type)
      continue;
    if (*found)
      return fail(error, "the header lists two %s sections", section_name(type));
    *found = &tables->sections.items[i];
  }
  return *found || !required || fail(error, "the header lists no %s section", section_name(type));
}

static bool open_section(Tables *tables, Section *section, Cursor *cursor, Error *error) {
  bool opened = section_decompress(&tables->arena, section, error);
  *cursor = (Cursor){.bytes = section->bytes};
  return opened;
}

static bool close_section(const Section *section, Cursor *cursor, Error *error) {
  if (cursor_left(cursor))
    cursor_fail(cursor, "there is data after the section's last item");
  return section_check(section, cursor, error);
}

static bool read_summary(Tables *tables, Error *error) {
  Section *section;
  Cursor cursor;
  if (!find_single(tables, SECTION_SUMMARY, true, &section, error) ||
      !open_section(tables, section, &cursor, error))
    return false;
  Reading *reading = tables->reading;
  reading->kind.layout = section->flags & SUMMARY_CONTEXTS ? LAYOUT_CONTEXT : LAYOUT_NESTED;
  reading->kind.partial = section->flags & SUMMARY_PARTIAL;
  reading->kind.flow_sensitive = section->flags & SUMMARY_FLOW_SENSITIVE;
  reading->kind.preinlined = section->flags & SUMMARY_PREINLINED;
  tables->has_vtables = section->flags & SUMMARY_VTABLES;

  Summary *summary = &reading->summary;
  summary->total_count = cursor_uleb(&cursor);
  summary->max_count = cursor_uleb(&cursor);
  summary->max_head_count = cursor_uleb(&cursor);
  summary->record_count = cursor_uleb(&cursor);
  summary->function_count = cursor_uleb(&cursor);
  uint32_t last_cutoff = 0;
  for (uint32_t left = cursor_item_count(&cursor, 3); left && !cursor.problem; left--) {
    SummaryEntry entry = {.cutoff = cursor_uleb32(&cursor)};
    entry.min_count = cursor_uleb(&cursor);
    entry.record_count = cursor_uleb(&cursor);
    if (entry.cutoff < last_cutoff || entry.cutoff > CUTOFF_SCALE)
      cursor_fail(&cursor, "the cut-offs are out of order");
    vec_push(reading->arena, &summary->entries, entry);
    last_cutoff = entry.cutoff;
  }
  /* LLVM's passes abort on a summary that cannot tell them what is cold. */
  if (last_cutoff < COLD_CUTOFF)
    cursor_fail(&cursor, "the cut-offs do not reach 99.9999%");
  return close_section(section, &cursor, error);
}

/* As with the index, a file does without a version that we do not know. */
static bool read_quality(Tables *tables, Error *error) {
  Section *section;
  Cursor cursor;
  if (!find_single(tables, SECTION_QUALITY, false, &section, error))
    return false;
  if (!section)
    return true;
  if (!open_section(tables, section, &cursor, error))
    return false;
  if (cursor_uleb(&cursor) != QUALITY_VERSION)
    return section_check(section, &cursor, error);
  Quality *quality = &tables->reading->quality;
  quality->is_exact = cursor_uleb(&cursor) & QUALITY_EXACT;
  for (unsigned i = 0; i < QUALITY_NUMBERS; i++)
    *quality_number(quality, i) = cursor_uleb(&cursor);
  if (!quality_is_known(*quality))
    cursor_fail(&cursor, NO_BURSTS);
  return close_section(section, &cursor, error);
}

static bool find_tables(Tables *tables, Error *error) {
  if (!find_single(tables, SECTION_NAMES, true, &tables->name_table, error) ||
      !find_single(tables, SECTION_CONTEXTS, tables_have_contexts(tables), &tables->context_table,
                   error) ||
      !find_single(tables, SECTION_SYMBOL_LIST, false, &tables->symbol_list, error) ||
      !find_single(tables, SECTION_METADATA, false, &tables->metadata, error))
    return false;
  ProfileKind *kind = &tables->reading->kind;
  kind->unique_names = tables->name_table->flags & NAMES_UNIQUE;
  kind->lists_symbols = tables->symbol_list && tables->symbol_list->bytes.length;
  kind->probes = tables->metadata && tables->metadata->flags & METADATA_CHECKSUMS;
  if (tables->metadata && !tables->metadata->bytes.length)
    tables->metadata = NULL;
  for (uint32_t i = 0; i < tables->sections.count; i++)
    if (tables->sections.items[i].type == SECTION_SAMPLES && tables->sections.items[i].bytes.length)
      return true;
  return fail(error, NO_SAMPLES);
}

/* Makes room for the names, and leaves the cursor at the first. */
static bool open_names(Tables *tables, Cursor *cursor, Error *error) {
  if (!open_section(tables, tables->name_table, cursor, error))
    return false;
  tables->name_count = cursor_item_count(cursor, 1);
  if (!tables->names)
    tables->names = NEW_ARRAY(&tables->arena, Name, tables->name_count);
  return section_check(tables->name_table, cursor, error);
}

static bool skim_names(Tables *tables, bool *has_selected, Error *error) {
  const Selection *only = tables->reading->only;
  Cursor cursor;
  if (!open_names(tables, &cursor, error))
    return false;
  for (Name *name = tables->names; name < tables->names + tables->name_count; name++) {
    skim_name(tables, &cursor, name);
    Selected *selected = only ? selection_meet(only, name->md5, name->text) : NULL;
    if (selected)
      selected->mentioned = true;
    name->selected = !only || (selected && selected->loads);
    *has_selected |= name->selected;
  }
  return close_section(tables->name_table, &cursor, error);
}

static bool read_symbol_list(Tables *tables, Error *error) {
  const Reading *reading = tables->reading;
  Section *section = tables->symbol_list;
  Cursor cursor = {0};
  if (section && !open_section(tables, section, &cursor, error))
    return false;
  while (cursor_left(&cursor)) {
    Str name = cursor_string(&cursor);
    Selected *selected = reading->only ? selection_meet(reading->only, 0, name) : NULL;
    if (selected)
      selected->in_binary = true;
    if (!reading->only)
      builder_add_binary_symbol(reading->builders[reading->kind.layout], name);
  }
  return !section || close_section(section, &cursor, error);
}

/* Makes room for the entries, and leaves the cursor at the first context. */
static bool open_entries(Tables *tables, Cursor *cursor, Error *error) {
  Section *section = tables->context_table;
  *cursor = (Cursor){0};
  if (section && !open_section(tables, section, cursor, error))
    return false;
  uint32_t contexts = section ? cursor_item_count(cursor, 4) : 0;
  if (contexts && !tables_have_contexts(tables))
    cursor_fail(cursor, "there are contexts, though the summary says that there are none");
  tables->entry_count = tables_have_contexts(tables) ? contexts : tables->name_count;
  tables->entries = NEW_ARRAY(&tables->arena, Entry, tables->entry_count);
  return !section || section_check(section, cursor, error);
}

/* A samples section with its offset table, which may be missing. */
typedef struct Samples {
  Section *section, *offset_table;
  Cursor offsets;
} Samples;

static bool open_samples(Tables *tables, Samples *samples, Error *error) {
  return section_decompress(&tables->arena, samples->section, error) &&
         (!samples->offset_table ||
          open_section(tables, samples->offset_table, &samples->offsets, error));
}

/* In the nested layout a selected function may have samples inside any other's entry. The metadata
 * has told which, if there is any. */
static void take_if_wanted(Tables *tables, Samples *samples) {
  Entry *entry = tables_read_entry(tables, &samples->offsets);
  uint64_t offset = cursor_uleb(&samples->offsets);
  if (!entry)
    return;
  if (!tables_have_contexts(tables))
    entry->wanted |= tables->names[entry - tables->entries].selected;
  if (!entry->wanted && !tables_have_contexts(tables) && !tables->metadata) {
    Cursor cursor = {.bytes = samples->section->bytes};
    cursor_seek(&cursor, offset);
    entry->wanted = skim_samples(tables, &cursor) || cursor.problem; /* the decoder will say */
  }
  if (entry->wanted)
    vec_push(&tables->arena, &tables->stretches, (Stretch){samples->section, offset, 0});
}

static void take_all(Tables *tables, Samples *samples) {
  size_t length = samples->section->bytes.length, count = length / STRETCH_BYTES + 1;
  uint64_t *starts = NEW_ARRAY(&tables->arena, uint64_t, count), start = 0;
  Cursor *offsets = &samples->offsets;
  for (uint32_t left = samples->offset_table ? cursor_item_count(offsets, 2) : 0; left; left--) {
    tables_read_entry(tables, offsets);
    uint64_t offset = cursor_uleb(offsets);
    if (offset >= length)
      cursor_fail(offsets, "an offset points past the end");
    else
      starts[offset / STRETCH_BYTES] = offset;
  }
  for (size_t i = 1; i <= count; i++) {
    uint64_t end = i < count ? starts[i] : length;
    if (end <= start)
      continue;
    vec_push(&tables->arena, &tables->stretches, (Stretch){samples->section, start, end});
    start = end;
  }
}

/* There may be several samples sections, each after its offset table. Advances `next` past one. */
static bool next_samples(const Tables *tables, uint32_t *next, Samples *samples) {
  *samples = (Samples){0};
  while (*next < tables->sections.count && !samples->section) {
    Section *section = &tables->sections.items[(*next)++];
    if (section->type == SECTION_OFFSETS)
      samples->offset_table = section;
    else if (section->type == SECTION_SAMPLES)
      samples->section = section;
  }
  return samples->section;
}

static bool choose_stretches(Tables *tables, Error *error) {
  Samples samples;
  for (uint32_t next = 0; next_samples(tables, &next, &samples);) {
    if (!open_samples(tables, &samples, error))
      return false;
    if (tables->reading->only && samples.offset_table)
      for (uint32_t left = cursor_item_count(&samples.offsets, 2); left; left--)
        take_if_wanted(tables, &samples);
    else
      take_all(tables, &samples);
    if (samples.offset_table && !close_section(samples.offset_table, &samples.offsets, error))
      return false;
  }
  return true;
}

static bool skim_everything(Tables *tables, Error *error) {
  const Selection *only = tables->reading->only;
  bool has_selected = !only;
  if (!skim_names(tables, &has_selected, error) || !read_symbol_list(tables, error))
    return false;
  if (!has_selected && !(only && only->checksums.count))
    return true;
  Cursor cursor;
  if (!open_entries(tables, &cursor, error))
    return false;
  for (uint32_t i = 0; tables_have_contexts(tables) && i < tables->entry_count; i++)
    skim_context(tables, &cursor, &tables->entries[i]);
  if (tables->context_table && !close_section(tables->context_table, &cursor, error))
    return false;
  if (tables->metadata && !open_section(tables, tables->metadata, &cursor, error))
    return false;
  while (tables->metadata && cursor_left(&cursor))
    skim_metadata(tables, &cursor);
  return (!tables->metadata || close_section(tables->metadata, &cursor, error)) &&
         (!has_selected || choose_stretches(tables, error));
}

static bool skim_block(Tables *tables, Samples *samples, uint32_t block, Error *error) {
  Index *index = &tables->index;
  uint32_t first = block * INDEX_BLOCK, left = index->entry_count - first;
  uint32_t count = left < INDEX_BLOCK ? left : INDEX_BLOCK;
  if (tables_have_contexts(tables)) {
    Cursor cursor = {.bytes = tables->context_table->bytes};
    cursor_seek(&cursor, index_block_start(index, INDEXED_CONTEXTS, block));
    for (uint32_t i = 0; i < count; i++)
      skim_context(tables, &cursor, &tables->entries[first + i]);
    if (!section_check(tables->context_table, &cursor, error))
      return false;
  }
  if (tables->metadata) {
    Cursor cursor = {.bytes = tables->metadata->bytes};
    cursor_seek(&cursor, index_block_start(index, INDEXED_METADATA, block));
    for (uint32_t i = 0; i < count; i++)
      skim_metadata(tables, &cursor);
    if (!section_check(tables->metadata, &cursor, error))
      return false;
  }
  cursor_seek(&samples->offsets, index_block_start(index, INDEXED_OFFSETS, block));
  for (uint32_t i = 0; i < count; i++)
    take_if_wanted(tables, samples);
  return section_check(samples->offset_table, &samples->offsets, error);
}

static bool skim_blocks(Tables *tables, const IndexedFunctions *functions, Error *error) {
  Samples samples;
  Cursor ignored;
  next_samples(tables, &(uint32_t){0}, &samples);
  if (!open_names(tables, &ignored, error) || !open_entries(tables, &ignored, error) ||
      !open_samples(tables, &samples, error) ||
      (tables->metadata && !open_section(tables, tables->metadata, &ignored, error)))
    return false;
  Index *index = &tables->index;
  if (!samples.offset_table || index->entry_count > tables->entry_count)
    return fail(error, FOREIGN_INDEX);

  uint32_t block_count = index->entry_count / INDEX_BLOCK + 1;
  bool *listed = NEW_ARRAY(&tables->arena, bool, block_count);
  for (uint32_t i = 0; i < functions->count; i++) {
    const IndexedFunction *function = &functions->items[i];
    if (function->name >= tables->name_count)
      return fail(error, FOREIGN_INDEX);
    tables->names[function->name].selected = true;
    for (uint32_t b = 0; b < function->blocks.count; b++)
      listed[function->blocks.items[b]] = true;
  }
  for (uint32_t block = 0; block < block_count; block++)
    if (listed[block] && !skim_block(tables, &samples, block, error))
      return false;
  return true;
}

static bool find_lookalikes(Tables *tables, Error *error) {
  const Selection *only = tables->reading->only;
  for (uint32_t i = 0; i < only->checksums.count; i++) {
    uint64_t checksum = only->checksums.items[i]->checksum;
    Indexes names = {0};
    index_find_checksum(&tables->index, &tables->arena, checksum, &names);
    if (names.count && !open_names(tables, &(Cursor){0}, error))
      return false;
    for (uint32_t n = 0; n < names.count; n++) {
      const Name *name = tables_name(tables, names.items[n]);
      if (!name)
        return fail(error, FOREIGN_INDEX);
      selection_meet_checksum(only, checksum, name->md5, name->text);
    }
  }
  return true;
}

static bool skim_by_index(Tables *tables, Error *error) {
  const Selection *only = tables->reading->only;
  if (only->listener.hear &&
      !(skim_names(tables, &(bool){0}, error) && read_symbol_list(tables, error)))
    return false;
  IndexedFunctions sampled = {0}, found = {0};
  for (uint32_t i = 0; i < only->functions.count; i++, found.count = 0) {
    Selected *selected = only->functions.items[i];
    index_find(&tables->index, &tables->arena, selected->guid, &found);
    for (uint32_t f = 0; f < found.count; f++) {
      selected->mentioned |= found.items[f].name != INDEX_NO_NAME;
      selected->in_binary |= found.items[f].in_binary;
      if (selected->loads && found.items[f].blocks.count)
        vec_push(&tables->arena, &sampled, found.items[f]);
    }
  }
  return find_lookalikes(tables, error) && (!sampled.count || skim_blocks(tables, &sampled, error));
}

static bool open_values(Tables *tables, Error *error) {
  Cursor cursor;
  if (!find_single(tables, SECTION_VALUES, false, &tables->value_table, error))
    return false;
  if (!tables->value_table || !tables->stretches.count)
    return true;
  if (!open_section(tables, tables->value_table, &cursor, error))
    return false;
  value_section_open(&tables->values, &cursor);
  return section_check(tables->value_table, &cursor, error);
}

static int compare_stretches(const void *a, const void *b) {
  const Stretch *x = a, *y = b;
  return x->section != y->section ? ORDER(x->section, y->section) : ORDER(x->start, y->start);
}

bool tables_skim(Tables *tables, Str file, Error *error) {
  Section *index;
  if (!sections_read(&tables->arena, file, &tables->sections, error) ||
      !read_summary(tables, error) || !read_quality(tables, error) || !find_tables(tables, error) ||
      !find_single(tables, SECTION_INDEX, false, &index, error))
    return false;
  const Selection *only = tables->reading->only;
  tables->has_index =
      index && only && !index->compressed && index_open(&tables->index, index->bytes);
  if (only && only->kind_only)
    return true;
  bool skimmed = tables->has_index ? skim_by_index(tables, error) : skim_everything(tables, error);
  vec_sort(&tables->stretches, compare_stretches);
  return (!index || section_check(index, &tables->index.cursor, error)) && skimmed &&
         open_values(tables, error);
}
