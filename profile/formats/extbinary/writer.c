/* Each section is a job with an arena of its own, so that threads can write them side by side. */
#include "profile/formats/extbinary/extbinary.h"

#include "profile/formats/extbinary/index.h"
#include "profile/formats/extbinary/sections.h"
#include "profile/formats/extbinary/value_sites.h"
#include "profile/formats/write_order.h"
#include "support/file.h"
#include "support/parallel.h"

/* Smaller tables are skimmed in some microseconds. */
enum { LEAST_INDEXED_ITEMS = 256 };

/* The order of the file: an offset table comes before its samples. */
enum {
  SUMMARY,
  NAMES,
  CONTEXTS,
  OFFSETS,
  SAMPLES,
  SYMBOL_LIST,
  METADATA,
  QUALITY,
  VALUES,
  INDEX,
  SLOT_COUNT
};

typedef struct Writer {
  const Profile *profile;
  WriteOptions options;
  Nodes entries;        /* by context, which is also their order in the context table */
  Inventory inventory;  /* its symbols are the name table */
  uint32_t *name_index; /* by Symbol.number */
  bool has_index;
  IndexDraft index;
  Section sections[SLOT_COUNT]; /* of type 0 where the file has none */
  Arena arenas[SLOT_COUNT];
} Writer;

/* A section that is being written. */
typedef struct Job {
  Writer *writer;
  Buffer out;
  CallTargets targets;
} Job;

static bool has_contexts(const Writer *writer) {
  return writer->profile->kind.layout == LAYOUT_CONTEXT;
}

static bool has_md5_names(const Writer *writer) {
  return writer->options.md5_names || writer->inventory.lacks_names;
}

static void finish(Job *job, unsigned slot, SectionType type, uint32_t flags) {
  Section *section = &job->writer->sections[slot];
  *section = (Section){.type = type, .flags = flags, .bytes = buffer_contents(&job->out)};
  if (job->writer->options.compress && slot != INDEX && slot != QUALITY)
    section_compress(job->out.arena, section);
}

static void start_item(Job *job, Indexed table, uint32_t item) {
  if (item % INDEX_BLOCK == 0)
    vec_push(job->out.arena, &job->writer->index.starts[table], job->out.length);
}

static void write_summary(Job *job) {
  const Summary *summary = &job->writer->profile->summary;
  Buffer *out = &job->out;
  buffer_uleb(out, summary->total_count);
  buffer_uleb(out, summary->max_count);
  buffer_uleb(out, summary->max_head_count);
  buffer_uleb(out, summary->record_count);
  buffer_uleb(out, summary->function_count);
  buffer_uleb(out, summary->entries.count);
  for (uint32_t i = 0; i < summary->entries.count; i++) {
    buffer_uleb(out, summary->entries.items[i].cutoff);
    buffer_uleb(out, summary->entries.items[i].min_count);
    buffer_uleb(out, summary->entries.items[i].record_count);
  }
  ProfileKind kind = job->writer->profile->kind;
  finish(job, SUMMARY, SECTION_SUMMARY,
         (kind.partial ? SUMMARY_PARTIAL : 0) | (has_contexts(job->writer) ? SUMMARY_CONTEXTS : 0) |
             (kind.flow_sensitive ? SUMMARY_FLOW_SENSITIVE : 0) |
             (kind.preinlined ? SUMMARY_PREINLINED : 0) |
             (job->writer->inventory.has_vtables ? SUMMARY_VTABLES : 0));
}

static void write_quality(Job *job) {
  Quality quality = job->writer->profile->quality;
  if (!quality_is_known(quality))
    return;
  buffer_uleb(&job->out, QUALITY_VERSION);
  buffer_uleb(&job->out, quality.is_exact ? QUALITY_EXACT : 0);
  for (unsigned i = 0; i < QUALITY_NUMBERS; i++)
    buffer_uleb(&job->out, *quality_number(&quality, i));
  finish(job, QUALITY, SECTION_QUALITY, 0);
}

static void write_names(Job *job) {
  const Writer *writer = job->writer;
  const Symbols *symbols = &writer->inventory.symbols;
  bool md5 = has_md5_names(writer);
  buffer_uleb(&job->out, symbols->count);
  for (uint32_t i = 0; i < symbols->count; i++) {
    start_item(job, INDEXED_NAMES, i);
    if (md5) {
      buffer_u64(&job->out, symbols->items[i]->guid);
    } else {
      buffer_append(&job->out, symbols->items[i]->name);
      buffer_byte(&job->out, '\0');
    }
  }
  finish(job, NAMES, SECTION_NAMES,
         (md5 ? NAMES_MD5 | NAMES_FIXED_LENGTH : 0) |
             (writer->profile->kind.unique_names ? NAMES_UNIQUE : 0));
}

static void write_name(Job *job, const Symbol *symbol) {
  buffer_uleb(&job->out, job->writer->name_index[symbol->number]);
}

static void write_entry_number(Job *job, uint32_t entry) {
  if (has_contexts(job->writer))
    buffer_uleb(&job->out, entry);
  else
    write_name(job, job->writer->entries.items[entry]->function);
}

static void write_location(Job *job, Location at) {
  buffer_uleb(&job->out, at.id);
  buffer_uleb(&job->out, at.discriminator);
}

static void write_contexts(Job *job) {
  const Writer *writer = job->writer;
  uint32_t count = has_contexts(writer) ? writer->entries.count : 0;
  buffer_uleb(&job->out, count);
  Nodes frames = {0};
  for (uint32_t i = 0; i < count; i++) {
    nodes_prefetch(&writer->entries, i);
    start_item(job, INDEXED_CONTEXTS, i);
    context_frames(job->out.arena, writer->entries.items[i], &frames);
    buffer_uleb(&job->out, frames.count);
    for (uint32_t f = 0; f < frames.count; f++) {
      write_name(job, frames.items[f]->function);
      write_location(job, f + 1 < frames.count ? frames.items[f + 1]->site : (Location){0});
    }
  }
  finish(job, CONTEXTS, SECTION_CONTEXTS, 0);
}

static void write_inlinees(Job *job, const Node *node, void (*write)(Job *, const Node *)) {
  Nodes inlinees = children_in_order(job->out.arena, node);
  buffer_uleb(&job->out, inlinees.count);
  for (uint32_t i = 0; i < inlinees.count; i++) {
    write_location(job, inlinees.items[i]->site);
    write_name(job, inlinees.items[i]->function);
    write(job, inlinees.items[i]);
  }
}

static void write_targets(Job *job) {
  buffer_uleb(&job->out, job->targets.count);
  for (uint32_t i = 0; i < job->targets.count; i++) {
    write_name(job, job->targets.items[i].callee);
    buffer_uleb(&job->out, job->targets.items[i].count);
  }
}

static void write_vtables(Job *job, const Node *node) {
  ValueSpan vtables = node_values_of_kind(node, VALUE_VTABLE);
  uint32_t sites = 0;
  for (ValueSpan rest = vtables; values_take_site(&rest).count;)
    sites++;
  buffer_uleb(&job->out, sites);
  for (ValueSpan site; (site = values_take_site(&vtables)).count;) {
    write_location(job, site.items->at);
    vtables_in_order(job->out.arena, site, &job->targets);
    write_targets(job);
  }
}

static void write_body(Job *job, const Node *node) {
  buffer_uleb(&job->out, node->total);
  buffer_uleb(&job->out, node->body.count);
  for (uint32_t i = 0; i < node->body.count; i++) {
    const Record *record = &node->body.items[i];
    write_location(job, record->at);
    buffer_uleb(&job->out, record->count);
    targets_in_order(job->out.arena, record, &job->targets);
    write_targets(job);
  }
  if (has_contexts(job->writer))
    buffer_uleb(&job->out, 0);
  else
    write_inlinees(job, node, write_body);
  if (job->writer->inventory.has_vtables)
    write_vtables(job, node);
}

/* Samples go in the order of their contexts, so that those of one module lie close together. */
static void write_samples(Job *job) {
  Writer *writer = job->writer;
  Job offsets = {writer, {.arena = &writer->arenas[OFFSETS]}, {0}};
  buffer_uleb(&offsets.out, writer->entries.count);
  for (uint32_t i = 0; i < writer->entries.count; i++) {
    nodes_prefetch(&writer->entries, i);
    start_item(&offsets, INDEXED_OFFSETS, i);
    write_entry_number(&offsets, i);
    buffer_uleb(&offsets.out, job->out.length);
    buffer_uleb(&job->out, writer->entries.items[i]->head);
    write_entry_number(job, i);
    write_body(job, writer->entries.items[i]);
  }
  finish(&offsets, OFFSETS, SECTION_OFFSETS, has_contexts(writer) ? OFFSETS_ORDERED : 0);
  finish(job, SAMPLES, SECTION_SAMPLES, 0);
}

static void write_values(Job *job) {
  const Writer *writer = job->writer;
  Nodes by_number = has_contexts(writer) ? writer->entries : (Nodes){0};
  for (uint32_t i = 0; !has_contexts(writer) && i < writer->inventory.symbols.count; i++)
    vec_push(job->out.arena, &by_number,
             profile_find_root(writer->profile, writer->inventory.symbols.items[i]->guid));
  value_section_write(&job->out, &by_number, writer->profile->kind.layout);
  if (job->out.length)
    finish(job, VALUES, SECTION_VALUES, 0);
}

static void write_symbol_list(Job *job) {
  const Profile *profile = job->writer->profile;
  VEC(Str) sorted = {0};
  for (uint32_t i = 0; i < profile->binary_symbols.count; i++)
    vec_push(job->out.arena, &sorted, profile->binary_symbols.items[i]);
  vec_sort(&sorted, compare_strs);
  for (uint32_t i = 0; i < sorted.count; i++) {
    if (i && str_equal(sorted.items[i - 1], sorted.items[i]))
      continue;
    buffer_append(&job->out, sorted.items[i]);
    buffer_byte(&job->out, '\0');
  }
  finish(job, SYMBOL_LIST, SECTION_SYMBOL_LIST, 0);
}

static uint32_t metadata_flags(const Writer *writer) {
  ProfileKind kind = writer->profile->kind;
  bool attributes = has_contexts(writer) || kind.preinlined || writer->inventory.has_attributes;
  return (kind.probes ? METADATA_CHECKSUMS : 0) | (attributes ? METADATA_ATTRIBUTES : 0);
}

static void write_node_metadata(Job *job, const Node *node) {
  if (metadata_flags(job->writer) & METADATA_CHECKSUMS)
    buffer_uleb(&job->out, node->checksum);
  if (metadata_flags(job->writer) & METADATA_ATTRIBUTES)
    buffer_uleb(&job->out, node->attributes);
  if (!has_contexts(job->writer))
    write_inlinees(job, node, write_node_metadata);
}

static void write_metadata(Job *job) {
  const Writer *writer = job->writer;
  for (uint32_t i = 0; metadata_flags(writer) && i < writer->entries.count; i++) {
    start_item(job, INDEXED_METADATA, i);
    write_entry_number(job, i);
    write_node_metadata(job, writer->entries.items[i]);
  }
  finish(job, METADATA, SECTION_METADATA, metadata_flags(writer));
}

/* What the index will say of the names, by their places. */
typedef struct Indexer {
  Writer *writer;
  Arena *arena;
  uint64_t *last_checksums;
} Indexer;

static void note_node(const Indexer *indexer, const Node *node, uint32_t block) {
  Writer *writer = indexer->writer;
  uint32_t name = writer->name_index[node->function->number];
  Indexes *blocks = &writer->index.functions.items[name].blocks;
  if (!blocks->count || blocks->items[blocks->count - 1] != block)
    vec_push(indexer->arena, blocks, block);
  if (node->checksum && node->checksum != indexer->last_checksums[name]) {
    indexer->last_checksums[name] = node->checksum;
    vec_push(indexer->arena, &writer->index.checksums, (IndexedChecksum){node->checksum, name});
  }
  for (uint32_t i = 0; !has_contexts(writer) && i < node->children.count; i++)
    note_node(indexer, node->children.items[i], block);
}

/* A name that the file does not keep cannot be known for a clone's. */
static void note_origins(Writer *writer, Arena *arena) {
  const Symbols *symbols = &writer->inventory.symbols;
  for (uint32_t i = 0; !has_md5_names(writer) && i < symbols->count; i++) {
    Str origin = name_canonical(symbols->items[i]->name);
    if (origin.length == symbols->items[i]->name.length)
      continue;
    IndexedFunction clone = writer->index.functions.items[i];
    clone.guid = name_guid(origin);
    vec_push(arena, &writer->index.functions, clone);
  }
  for (uint32_t i = 0; i < writer->profile->binary_symbols.count; i++) {
    Guid guid = name_guid(name_canonical(writer->profile->binary_symbols.items[i]));
    vec_push(arena, &writer->index.functions, (IndexedFunction){guid, INDEX_NO_NAME, true, {0}});
  }
}

static void draft_index(Job *job) {
  Writer *writer = job->writer;
  const Symbols *symbols = &writer->inventory.symbols;
  Arena *arena = job->out.arena;
  if (!writer->has_index)
    return;
  for (uint32_t i = 0; i < symbols->count; i++)
    vec_push(arena, &writer->index.functions,
             (IndexedFunction){.guid = symbols->items[i]->guid, .name = i});
  Indexer indexer = {writer, arena, NEW_ARRAY(arena, uint64_t, symbols->count)};
  writer->index.entry_count = writer->entries.count;
  for (uint32_t i = 0; i < writer->entries.count; i++) {
    const Node *frame = writer->entries.items[i];
    /* A caller that has samples is a frame of the entry before. */
    do {
      note_node(&indexer, frame, i / INDEX_BLOCK);
      frame = frame->parent;
    } while (frame && (!frame->sampled || i % INDEX_BLOCK == 0));
  }
  note_origins(writer, arena);
}

static void write_index(Writer *writer) {
  for (const Section *section = writer->sections; section < writer->sections + INDEX; section++)
    if (section->type)
      writer->index.digest =
          key_extend(key_extend(writer->index.digest, section->flags), file_digest(section->bytes));
  Job job = {writer, {.arena = &writer->arenas[INDEX]}, {0}};
  index_write(&writer->index, &job.out);
  finish(&job, INDEX, SECTION_INDEX, 0);
}

/* The longest first. */
static const struct {
  unsigned slot;
  void (*run)(Job *job);
} JOBS[] = {{SAMPLES, write_samples},         {CONTEXTS, write_contexts},
            {VALUES, write_values},           {INDEX, draft_index},
            {METADATA, write_metadata},       {NAMES, write_names},
            {SYMBOL_LIST, write_symbol_list}, {SUMMARY, write_summary},
            {QUALITY, write_quality}};

static void run_job(void *self, size_t number) {
  Writer *writer = self;
  JOBS[number].run(&(Job){writer, {.arena = &writer->arenas[JOBS[number].slot]}, {0}});
}

bool extbinary_write(const Profile *profile, WriteOptions options, Sink sink, Error *error) {
  Arena scratch = {0};
  Writer writer = {.profile = profile, .options = options};
  writer.entries = entries_by_context(&scratch, profile);
  writer.inventory = take_inventory(&scratch, profile);
  const Symbols *symbols = &writer.inventory.symbols;
  writer.name_index = NEW_ARRAY(&scratch, uint32_t, profile->symbols.count);
  for (uint32_t i = 0; i < symbols->count; i++)
    writer.name_index[symbols->items[i]->number] = i;
  writer.has_index =
      (uint64_t)writer.entries.count + symbols->count + profile->binary_symbols.count >=
      LEAST_INDEXED_ITEMS;

  parallel_for(options.threads, COUNT_OF(JOBS), run_job, &writer);
  if (writer.has_index)
    write_index(&writer);
  Sections present = {0};
  for (unsigned i = 0; i < SLOT_COUNT; i++)
    if (writer.sections[i].type)
      vec_push(&scratch, &present, writer.sections[i]);
  bool written = sections_write(present.items, present.count, sink, error);
  for (unsigned i = 0; i < SLOT_COUNT; i++)
    arena_free(&writer.arenas[i]);
  arena_free(&scratch);
  return written;
}
