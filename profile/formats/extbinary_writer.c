#include "profile/formats/extbinary.h"

#include "profile/formats/extbinary_sections.h"
#include "profile/formats/write_order.h"

typedef struct Writer {
  const Profile *profile;
  WriteOptions options;
  Arena scratch;
  Sections sections;
  Nodes entries;        /* by context, which is also their order in the context table */
  uint32_t *name_index; /* by Symbol.number */
  uint32_t metadata_flags;
  CallTargets targets;
} Writer;

static bool has_contexts(const Writer *writer) {
  return writer->profile->kind.layout == LAYOUT_CONTEXT;
}

static void add_section(Writer *writer, SectionType type, uint32_t flags, const Buffer *contents) {
  vec_push(&writer->scratch, &writer->sections,
           (Section){type, flags, writer->options.compress, 0, buffer_contents(contents)});
}

static void write_summary(Writer *writer) {
  const Summary *summary = &writer->profile->summary;
  Buffer out = {.arena = &writer->scratch};
  buffer_uleb(&out, summary->total_count);
  buffer_uleb(&out, summary->max_count);
  buffer_uleb(&out, summary->max_head_count);
  buffer_uleb(&out, summary->record_count);
  buffer_uleb(&out, summary->function_count);
  buffer_uleb(&out, summary->entries.count);
  for (uint32_t i = 0; i < summary->entries.count; i++) {
    buffer_uleb(&out, summary->entries.items[i].cutoff);
    buffer_uleb(&out, summary->entries.items[i].min_count);
    buffer_uleb(&out, summary->entries.items[i].record_count);
  }
  ProfileKind kind = writer->profile->kind;
  add_section(writer, SECTION_SUMMARY,
              (kind.partial ? SUMMARY_PARTIAL : 0) | (has_contexts(writer) ? SUMMARY_CONTEXTS : 0) |
                  (kind.flow_sensitive ? SUMMARY_FLOW_SENSITIVE : 0) |
                  (kind.preinlined ? SUMMARY_PREINLINED : 0),
              &out);
}

static int compare_symbols(const void *a, const void *b) {
  return symbol_compare(*(Symbol *const *)a, *(Symbol *const *)b);
}

static void write_names(Writer *writer) {
  const Profile *profile = writer->profile;
  VEC(const Symbol *) sorted = {0};
  bool md5 = writer->options.md5_names;
  for (uint32_t i = 0; i < profile->symbols.count; i++) {
    vec_push(&writer->scratch, &sorted, profile->symbols.items[i]);
    md5 |= !profile->symbols.items[i]->name.length;
  }
  vec_sort(&sorted, compare_symbols);

  Buffer out = {.arena = &writer->scratch};
  buffer_uleb(&out, sorted.count);
  writer->name_index = NEW_ARRAY(&writer->scratch, uint32_t, sorted.count);
  for (uint32_t i = 0; i < sorted.count; i++) {
    const Symbol *symbol = sorted.items[i];
    writer->name_index[symbol->number] = i;
    if (md5) {
      buffer_u64(&out, symbol->guid);
    } else {
      buffer_append(&out, symbol->name);
      buffer_byte(&out, '\0');
    }
  }
  add_section(writer, SECTION_NAMES,
              (md5 ? NAMES_MD5 | NAMES_FIXED_LENGTH : 0) |
                  (profile->kind.unique_names ? NAMES_UNIQUE : 0),
              &out);
}

static void write_name(const Writer *writer, Buffer *out, const Symbol *symbol) {
  buffer_uleb(out, writer->name_index[symbol->number]);
}

static void write_entry_index(const Writer *writer, Buffer *out, uint32_t entry) {
  if (has_contexts(writer))
    buffer_uleb(out, entry);
  else
    write_name(writer, out, writer->entries.items[entry]->function);
}

static void write_location(Buffer *out, Location at) {
  buffer_uleb(out, at.id);
  buffer_uleb(out, at.discriminator);
}

static void write_contexts(Writer *writer) {
  Buffer out = {.arena = &writer->scratch};
  uint32_t count = has_contexts(writer) ? writer->entries.count : 0;
  buffer_uleb(&out, count);
  Nodes frames = {0};
  for (uint32_t i = 0; i < count; i++) {
    context_frames(&writer->scratch, writer->entries.items[i], &frames);
    buffer_uleb(&out, frames.count);
    for (uint32_t f = 0; f < frames.count; f++) {
      write_name(writer, &out, frames.items[f]->function);
      write_location(&out, f + 1 < frames.count ? frames.items[f + 1]->site : (Location){0});
    }
  }
  add_section(writer, SECTION_CONTEXTS, 0, &out);
}

typedef void NodeWriter(Writer *writer, Buffer *out, const Node *node);

static void write_inlinees(Writer *writer, Buffer *out, const Node *node, NodeWriter *write) {
  Nodes inlinees = children_in_order(&writer->scratch, node);
  buffer_uleb(out, inlinees.count);
  for (uint32_t i = 0; i < inlinees.count; i++) {
    write_location(out, inlinees.items[i]->site);
    write_name(writer, out, inlinees.items[i]->function);
    write(writer, out, inlinees.items[i]);
  }
}

static void write_body(Writer *writer, Buffer *out, const Node *node) {
  buffer_uleb(out, node->total);
  buffer_uleb(out, node->body.count);
  for (uint32_t i = 0; i < node->body.count; i++) {
    const Record *record = &node->body.items[i];
    write_location(out, record->at);
    buffer_uleb(out, record->count);
    targets_in_order(&writer->scratch, record, &writer->targets);
    buffer_uleb(out, writer->targets.count);
    for (uint32_t t = 0; t < writer->targets.count; t++) {
      write_name(writer, out, writer->targets.items[t].callee);
      buffer_uleb(out, writer->targets.items[t].count);
    }
  }
  if (has_contexts(writer))
    buffer_uleb(out, 0);
  else
    write_inlinees(writer, out, node, write_body);
}

/* Samples go in the order of their contexts, so that those of one module lie close together. */
static void write_offsets_and_samples(Writer *writer) {
  Buffer offsets = {.arena = &writer->scratch}, samples = {.arena = &writer->scratch};
  buffer_uleb(&offsets, writer->entries.count);
  for (uint32_t i = 0; i < writer->entries.count; i++) {
    write_entry_index(writer, &offsets, i);
    buffer_uleb(&offsets, samples.length);
    buffer_uleb(&samples, writer->entries.items[i]->head);
    write_entry_index(writer, &samples, i);
    write_body(writer, &samples, writer->entries.items[i]);
  }
  add_section(writer, SECTION_OFFSETS, has_contexts(writer) ? OFFSETS_ORDERED : 0, &offsets);
  add_section(writer, SECTION_SAMPLES, 0, &samples);
}

static void write_symbol_list(Writer *writer) {
  VEC(Str) sorted = {0};
  for (uint32_t i = 0; i < writer->profile->binary_symbols.count; i++)
    vec_push(&writer->scratch, &sorted, writer->profile->binary_symbols.items[i]);
  vec_sort(&sorted, compare_strs);
  Buffer out = {.arena = &writer->scratch};
  for (uint32_t i = 0; i < sorted.count; i++) {
    if (i && str_equal(sorted.items[i - 1], sorted.items[i]))
      continue;
    buffer_append(&out, sorted.items[i]);
    buffer_byte(&out, '\0');
  }
  add_section(writer, SECTION_SYMBOL_LIST, 0, &out);
}

static uint32_t metadata_flags(Writer *writer) {
  bool attributes = has_contexts(writer) || writer->profile->kind.preinlined;
  Nodes nodes = attributes ? (Nodes){0} : profile_nodes(&writer->scratch, writer->profile);
  for (uint32_t i = 0; i < nodes.count; i++)
    attributes |= nodes.items[i]->attributes != 0;
  return (writer->profile->kind.probes ? METADATA_CHECKSUMS : 0) |
         (attributes ? METADATA_ATTRIBUTES : 0);
}

static void write_node_metadata(Writer *writer, Buffer *out, const Node *node) {
  if (writer->metadata_flags & METADATA_CHECKSUMS)
    buffer_uleb(out, node->checksum);
  if (writer->metadata_flags & METADATA_ATTRIBUTES)
    buffer_uleb(out, node->attributes);
  if (!has_contexts(writer))
    write_inlinees(writer, out, node, write_node_metadata);
}

static void write_metadata(Writer *writer) {
  Buffer out = {.arena = &writer->scratch};
  writer->metadata_flags = metadata_flags(writer);
  for (uint32_t i = 0; writer->metadata_flags && i < writer->entries.count; i++) {
    write_entry_index(writer, &out, i);
    write_node_metadata(writer, &out, writer->entries.items[i]);
  }
  add_section(writer, SECTION_METADATA, writer->metadata_flags, &out);
}

void extbinary_write(const Profile *profile, WriteOptions options, Buffer *out) {
  Writer writer = {.profile = profile, .options = options};
  writer.entries = entries_by_context(&writer.scratch, profile);
  write_summary(&writer);
  write_names(&writer);
  write_contexts(&writer);
  write_offsets_and_samples(&writer);
  write_symbol_list(&writer);
  write_metadata(&writer);
  sections_write(&writer.sections, out);
  arena_free(&writer.scratch);
}
