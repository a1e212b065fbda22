/* Writes GCC's AutoFDO files.
 *
 * The profile is first copied under the names that GCC will see, and checked on the way. What is
 * written from the copy cannot fail, and is in orders that depend only on its contents. */
#include "profile/formats/gcov/gcov.h"

#include "profile/formats/gcov/layout.h"
#include "profile/formats/write_order.h"
#include "support/count.h"

#include <endian.h>
#include <inttypes.h>
#include <string.h>

typedef struct Writer {
  Arena scratch;
  Profile copy;
  Map noted, names_by_stem; /* the original's symbols, and how many of them share each stem */
  uint32_t *name_indexes;   /* by the number of the copy's symbol: its place in the name table */
  VEC(uint64_t) counts;     /* of the records written so far */
  unsigned version;
  Buffer *out;
} Writer;

static bool check_kind(ProfileKind kind, Error *error) {
  if (kind.probes)
    return fail(error, "GCC cannot use a probe-based profile, as it counts by source line; record "
                       "a build by 'gcc -g', which has no probes");
  if (kind.layout == LAYOUT_CONTEXT)
    return fail(error, "GCC's format has no place for calling contexts; pass --layout nested");
  if (kind.flow_sensitive)
    return fail(error, "GCC cannot use flow-sensitive discriminators; record a build by 'gcc -g'");
  return true;
}

/* A number would be read back as a GUID. */
static Str stem_of(Str name) {
  Str rest = name, stem = str_take_until(&rest, ".");
  return stem.length && !str_is_digits(stem) ? stem : name;
}

static void note_name(Writer *writer, const Symbol *symbol) {
  if (map_slot(&writer->scratch, &writer->noted, symbol->guid)->number++ == 0)
    map_slot(&writer->scratch, &writer->names_by_stem, name_hash(stem_of(symbol->name)))->number++;
}

/* Not from the profile's symbols, which may include some that nothing refers to any more. */
static void note_names(Writer *writer, const Node *node) {
  note_name(writer, node->function);
  for (uint32_t i = 0; i < node->body.count; i++)
    for (uint32_t t = 0; t < node->body.items[i].targets.count; t++)
      note_name(writer, node->body.items[i].targets.items[t].callee);
  for (uint32_t i = 0; i < node->children.count; i++)
    note_names(writer, node->children.items[i]);
}

/* GCC reads a name up to its first dot, and of several that are then alike it keeps the samples of
 * one. So f and f.cold are added up as f. A name that meets no other stays whole. GCC 16 drops only
 * the suffixes of clones, and so tells main._omp_fn.0 from main. */
static Str name_for_gcc(const Writer *writer, Str name) {
  if (writer->version == GCOV_VERSION_SUMMARIZED)
    return str_is_digits(name_canonical(name)) ? name : name_canonical(name);
  Str stem = stem_of(name);
  return map_number(&writer->names_by_stem, name_hash(stem)) > 1 ? stem : name;
}

/* Returns NULL after a failure. */
static const Symbol *copy_symbol(Writer *writer, const Symbol *symbol, Error *error) {
  Str name = name_for_gcc(writer, symbol->name);
  if (!name.length)
    error_set(error,
              "GCC finds functions by name, and the profile has only the MD5 of one (%" PRIu64
              "); use the profile that it was made from, without --md5-names",
              symbol->guid);
  else if (memchr(name.data, 0, name.length))
    error_set(error, "the name that starts with '%s' has a NUL in it; remove that", name.data);
  else
    return profile_symbol_named(&writer->copy, name);
  return NULL;
}

static bool check_location(const Node *node, Location at, Error *error) {
  return (at.id <= GCOV_LOCATION_PART_MAX && at.discriminator <= GCOV_LOCATION_PART_MAX) ||
         fail(error,
              "the location %" PRIu32 ".%" PRIu32 " in '%.*s' does not fit GCC's format, where a "
              "line offset and a discriminator are at most %d; record a build by 'gcc -g', or "
              "remove the line from a copy in --format text",
              at.id, at.discriminator, STR_EXCERPT(node->function->name), GCOV_LOCATION_PART_MAX);
}

static bool copy_record(Writer *writer, Node *into, const Record *from, Error *error) {
  Record *record = node_record(&writer->copy.arena, into, from->at);
  record->count = count_add(record->count, from->count);
  for (uint32_t i = 0; i < from->targets.count; i++) {
    const Symbol *callee = copy_symbol(writer, from->targets.items[i].callee, error);
    if (!callee)
      return false;
    CallTarget *target = record_target(&writer->copy.arena, record, callee);
    target->count = count_add(target->count, from->targets.items[i].count);
  }
  return true;
}

/* `parent` is in the copy, and NULL for a root. */
static bool copy_node(Writer *writer, Node *parent, const Node *from, Error *error) {
  const Symbol *function = copy_symbol(writer, from->function, error);
  if (!function)
    return false;
  Node *into = parent ? node_child(&writer->copy, parent, from->site, function)
                      : profile_root(&writer->copy, function);
  into->head = count_add(into->head, from->head);
  for (uint32_t i = 0; i < from->body.count; i++)
    if (!check_location(from, from->body.items[i].at, error) ||
        !copy_record(writer, into, &from->body.items[i], error))
      return false;
  for (uint32_t i = 0; i < from->children.count; i++)
    if (!check_location(from, from->children.items[i]->site, error) ||
        !copy_node(writer, into, from->children.items[i], error))
      return false;
  return true;
}

static void write_word(Writer *writer, uint64_t word) {
  buffer_fixed(writer->out, word, GCOV_WORD);
}

/* GCC's counts are signed, so a larger one would turn the hottest code into the coldest. */
static void write_count(Writer *writer, uint64_t count) {
  buffer_u64(writer->out, count_min(count, INT64_MAX));
}

static void write_location(Writer *writer, Location at) {
  write_word(writer, at.id << GCOV_LINE_SHIFT | at.discriminator);
}

static void write_string(Writer *writer, Str text) {
  size_t unit = writer->version == GCOV_VERSION_PADDED ? GCOV_WORD : 1;
  size_t units = text.length / unit + 1;
  write_word(writer, units);
  buffer_append(writer->out, text);
  buffer_fixed(writer->out, 0, units * unit - text.length);
}

/* Returns where the section's contents start, for end_section(). */
static size_t start_section(Writer *writer, uint32_t tag) {
  write_word(writer, tag);
  write_word(writer, 0);
  return writer->out->length;
}

static void end_section(Writer *writer, size_t start) {
  uint32_t words = htole32((writer->out->length - start + GCOV_WORD - 1) / GCOV_WORD);
  memcpy(writer->out->data + start - GCOV_WORD, &words, GCOV_WORD);
}

/* GCC takes its hot count from this. It expects LLVM's cut-offs, which are ours too. */
static void write_summary(Writer *writer) {
  profile_summarize(&writer->copy);
  const Summary *summary = &writer->copy.summary;
  const uint64_t totals[] = {summary->total_count,    summary->max_count,
                             summary->max_head_count, summary->record_count,
                             summary->function_count, summary->entries.count};
  write_word(writer, GCOV_TAG_SUMMARY);
  for (size_t i = 0; i < COUNT_OF(totals); i++)
    write_count(writer, totals[i]);
  for (uint32_t i = 0; i < summary->entries.count; i++) {
    write_word(writer, summary->entries.items[i].cutoff);
    write_count(writer, summary->entries.items[i].min_count);
    write_count(writer, summary->entries.items[i].record_count);
  }
}

/* GCC 16 takes a name without a file for that of a function in any file. */
static void write_name(Writer *writer, Str name) {
  write_string(writer, name);
  if (writer->version == GCOV_VERSION_SUMMARIZED)
    write_word(writer, (uint32_t)GCOV_NO_FILE);
}

/* The first entry is empty, as GCC asserts that no function has the index 0. */
static void write_names(Writer *writer) {
  Symbols sorted = take_inventory(&writer->scratch, &writer->copy).symbols;
  writer->name_indexes = NEW_ARRAY(&writer->scratch, uint32_t, writer->copy.symbols.count);

  size_t start = start_section(writer, GCOV_TAG_NAMES);
  if (writer->version == GCOV_VERSION_SUMMARIZED)
    write_word(writer, 0); /* files */
  write_word(writer, sorted.count + 1);
  write_name(writer, str_from(""));
  for (uint32_t i = 0; i < sorted.count; i++) {
    writer->name_indexes[sorted.items[i]->number] = i + 1;
    write_name(writer, sorted.items[i]->name);
  }
  end_section(writer, start);
}

static void write_record(Writer *writer, Record *record) {
  write_location(writer, record->at);
  write_word(writer, record->targets.count);
  write_count(writer, record->count);
  vec_push(&writer->scratch, &writer->counts, record->count);
  vec_sort(&record->targets, compare_targets_by_name);
  for (uint32_t i = 0; i < record->targets.count; i++) {
    write_word(writer, GCOV_HISTOGRAM_CALL_TARGETS);
    buffer_u64(writer->out, writer->name_indexes[record->targets.items[i].callee->number]);
    write_count(writer, record->targets.items[i].count);
  }
}

/* Up to version 12, GCC drops the discriminators and keeps the last count that it reads for a line.
 * With the largest last, it sees how often the line ran; later versions see every count. */
static int compare_records(const void *a, const void *b) {
  const Record *x = a, *y = b;
  return x->at.id == y->at.id && x->count != y->count ? ORDER(x->count, y->count)
                                                      : location_compare(x->at, y->at);
}

/* This reorders the node's records, so the copy cannot be searched afterwards. */
static void write_node(Writer *writer, Node *node) {
  write_word(writer, writer->name_indexes[node->function->number]);
  write_word(writer, node->body.count);
  write_word(writer, node->children.count);
  vec_sort(&node->body, compare_records);
  for (uint32_t i = 0; i < node->body.count; i++)
    write_record(writer, &node->body.items[i]);
  Nodes inlinees = children_in_order(&writer->scratch, node);
  for (uint32_t i = 0; i < inlinees.count; i++) {
    write_location(writer, inlinees.items[i]->site);
    write_node(writer, inlinees.items[i]);
  }
}

static void write_functions(Writer *writer) {
  Nodes functions = entries_by_context(&writer->scratch, &writer->copy);
  size_t start = start_section(writer, GCOV_TAG_FUNCTIONS);
  write_word(writer, functions.count);
  for (uint32_t i = 0; i < functions.count; i++) {
    write_count(writer, functions.items[i]->head);
    if (writer->version == GCOV_VERSION_SUMMARIZED)
      write_count(writer, 0); /* when it first ran: unknown */
    write_node(writer, functions.items[i]);
  }
  end_section(writer, start);
}

/* GCC asserts that there are none. */
static void write_modules(Writer *writer) {
  size_t start = start_section(writer, GCOV_TAG_MODULES);
  write_word(writer, 0);
  end_section(writer, start);
}

/* For equal steps through the samples: how many of the hottest records it takes to get there, and
 * the least count among them. The last step stops short of the whole, which any stray sample would
 * decide. */
static void write_working_set(Writer *writer) {
  vec_sort(&writer->counts, compare_counts_descending);
  uint64_t total = 0, sum = 0, least = 0;
  for (uint32_t i = 0; i < writer->counts.count; i++)
    total = count_add(total, writer->counts.items[i]);
  size_t start = start_section(writer, GCOV_TAG_WORKING_SET);
  for (uint32_t step = 1, used = 0; step <= GCOV_WORKING_SET_ENTRIES; step++) {
    uint64_t goal = count_scale(total, step, GCOV_WORKING_SET_ENTRIES + 1);
    while (used < writer->counts.count && sum <= goal) {
      least = writer->counts.items[used++];
      sum = count_add(sum, least);
    }
    write_word(writer, used);
    write_count(writer, least);
  }
  end_section(writer, start);
}

unsigned gcov_version_of_gcc(unsigned major) {
  return major >= 16   ? GCOV_VERSION_SUMMARIZED
         : major >= 12 ? GCOV_VERSION_PACKED
                       : GCOV_VERSION_PADDED;
}

unsigned gcov_version_to_write(const Profile *profile, WriteOptions options) {
  return options.gcov_version ? options.gcov_version
                              : count_max(profile->kind.gcov_version, GCOV_VERSION_PACKED);
}

bool gcov_write(const Profile *profile, WriteOptions options, Buffer *out, Error *error) {
  unsigned version = gcov_version_to_write(profile, options);
  if (version > GCOV_LATEST_VERSION)
    return fail(error, "only the gcov versions 1, 2 and 3 are written, not %u", version);
  Writer writer = {.out = out, .version = version};
  for (uint32_t i = 0; i < profile->roots.count; i++)
    note_names(&writer, profile->roots.items[i]);
  bool usable = check_kind(profile->kind, error);
  for (uint32_t i = 0; usable && i < profile->roots.count; i++)
    usable = copy_node(&writer, NULL, profile->roots.items[i], error);
  if (usable) {
    write_word(&writer, GCOV_MAGIC);
    write_word(&writer, version);
    write_word(&writer, 0); /* the time stamp */
    if (version == GCOV_VERSION_SUMMARIZED)
      write_summary(&writer);
    write_names(&writer);
    write_functions(&writer);
    write_modules(&writer);
    write_working_set(&writer);
  }
  profile_free(&writer.copy);
  arena_free(&writer.scratch);
  return usable;
}
