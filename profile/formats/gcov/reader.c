/* Reads GCC's AutoFDO files.
 *
 * The lengths that sections state are ignored, as GCC ignores them: create_gcov gets some wrong. So
 * the only proof that a file is whole is to walk all of it, the sections that we do not use too. */
#include "profile/formats/gcov/gcov.h"

#include "profile/formats/gcov/layout.h"
#include "profile/formats/reading.h"
#include "profile/merge.h"
#include "support/count.h"
#include "support/cursor.h"

#include <ctype.h>
#include <inttypes.h>

/* The least that each item takes in a file. */
enum {
  STRING_BYTES = GCOV_WORD,
  FUNCTION_BYTES = 5 * GCOV_WORD,
  RECORD_BYTES = 4 * GCOV_WORD,
  TARGET_BYTES = 5 * GCOV_WORD,
  INLINEE_BYTES = 4 * GCOV_WORD,
  MODULE_BYTES = 11 * GCOV_WORD,
  WORKING_SET_ENTRY_BYTES = 3 * GCOV_WORD,
  CUTOFF_BYTES = 5 * GCOV_WORD,
};

/* In a profile an empty name means that only the MD5 is known. create_gcov means something else by
 * it: a function whose name it could not find. */
static const char UNNAMED[] = "<unnamed>";

static const char TOO_LONG[] = "a list is longer than the rest of the file";

typedef struct Name {
  Str text;
  const Symbol *symbol; /* once something refers to it */
} Name;

typedef struct Reader {
  Arena *scratch;
  Arena draft; /* for one node's records */
  Profile *profile;
  Cursor cursor;
  bool big_endian;
  uint32_t version;
  size_t string_unit; /* the bytes in which a string's length is given */
  const char *part;   /* of the file, for errors */
  VEC(Name) names;
} Reader;

bool gcov_recognize(Str bytes) {
  /* A text profile may start with the same letters. It has a colon, and no NUL; the header and the
   * first tag have one. */
  size_t magic = count_min(bytes.length, GCOV_WORD), start = count_min(bytes.length, 20);
  return magic &&
         (memcmp(bytes.data, "adcg", magic) == 0 || memcmp(bytes.data, "gcda", magic) == 0) &&
         (memchr(bytes.data, 0, start) || !memchr(bytes.data, ':', bytes.length));
}

/* Fails at the `size` bytes that were just read. */
static void reject(Reader *reader, size_t size, const char *problem) {
  if (!reader->cursor.problem)
    reader->cursor.position -= size;
  cursor_fail(&reader->cursor, problem);
}

static uint32_t read_word(Reader *reader) {
  uint32_t word = (uint32_t)cursor_fixed(&reader->cursor, GCOV_WORD);
  return reader->big_endian ? __builtin_bswap32(word) : word;
}

/* The low word comes first in either byte order. */
static uint64_t read_counter(Reader *reader) {
  uint64_t low = read_word(reader);
  return low | (uint64_t)read_word(reader) << 32;
}

static uint32_t read_item_count(Reader *reader, uint64_t item_bytes) {
  uint32_t count = read_word(reader);
  if (count * item_bytes <= cursor_left(&reader->cursor))
    return count;
  reject(reader, GCOV_WORD, TOO_LONG);
  return 0;
}

static Location read_location(Reader *reader) {
  uint32_t word = read_word(reader);
  return (Location){word >> GCOV_LINE_SHIFT, word & GCOV_LOCATION_PART_MAX};
}

static Str read_string(Reader *reader) {
  Str stored = cursor_bytes(&reader->cursor, (uint64_t)read_word(reader) * reader->string_unit);
  if (stored.length && stored.data[stored.length - 1])
    reject(reader, stored.length, "a string does not end in a NUL");
  return (Str){stored.data, strnlen(stored.data, stored.length)};
}

static void read_tag(Reader *reader, uint32_t tag, const char *part) {
  if (!reader->cursor.problem)
    reader->part = part;
  if (read_word(reader) != tag)
    reject(reader, GCOV_WORD, "the section does not start with its tag");
}

static void enter_section(Reader *reader, uint32_t tag, const char *part) {
  read_tag(reader, tag, part);
  read_word(reader);
}

/* It alone has no length. Its figures follow from the counts, and are computed anew. */
static void skip_summary(Reader *reader) {
  enum { TOTALS = 5 };
  read_tag(reader, GCOV_TAG_SUMMARY, "summary");
  cursor_bytes(&reader->cursor, TOTALS * sizeof(uint64_t));
  uint64_t cutoffs = read_counter(reader);
  if (cutoffs > cursor_left(&reader->cursor) / CUTOFF_BYTES)
    reject(reader, sizeof cutoffs, TOO_LONG);
  else
    cursor_bytes(&reader->cursor, cutoffs * CUTOFF_BYTES);
}

/* Returns their number. A profile knows a function by its name alone. */
static uint32_t skip_files(Reader *reader) {
  uint32_t count = read_item_count(reader, STRING_BYTES);
  for (uint32_t i = 0; i < count && !reader->cursor.problem; i++)
    read_string(reader);
  return count;
}

static void skip_file_index(Reader *reader, uint32_t file_count) {
  uint32_t index = read_word(reader);
  if (index >= file_count && index != (uint32_t)GCOV_NO_FILE)
    reject(reader, GCOV_WORD, "an index is beyond the list of files");
}

/* This goes on into the next section, whose tag shows that the strings were measured rightly. */
static void read_names(Reader *reader, size_t string_unit) {
  reader->string_unit = string_unit;
  enter_section(reader, GCOV_TAG_NAMES, "name table");
  bool has_files = reader->version == GCOV_VERSION_SUMMARIZED;
  uint32_t file_count = has_files ? skip_files(reader) : 0;
  for (uint32_t left = read_item_count(reader, STRING_BYTES); left && !reader->cursor.problem;
       left--) {
    Name name = {read_string(reader), NULL};
    vec_push(reader->scratch, &reader->names, name);
    if (has_files)
      skip_file_index(reader, file_count);
  }
  enter_section(reader, GCOV_TAG_FUNCTIONS, "functions");
}

/* create_gcov 0.19 puts whatever version it is asked for on the strings of version 1. If neither
 * kind of string fits, the one that came further has the better account of the damage. */
static void read_names_of_version_2(Reader *reader) {
  Reader padded = *reader;
  read_names(reader, 1);
  if (!reader->cursor.problem)
    return;
  read_names(&padded, GCOV_WORD);
  if (!padded.cursor.problem || padded.cursor.position > reader->cursor.position)
    *reader = padded;
}

/* A name that is a number is a GUID, as it is in the other formats. */
static const Symbol *symbol_named(Profile *profile, Str name) {
  Guid guid;
  if (str_to_number(name, UINT64_MAX, &guid))
    return profile_symbol(profile, guid, (Str){0});
  return profile_symbol_named(profile, name.length ? name : str_from(UNNAMED));
}

/* Reads an index of one word or two. Returns NULL after a failure. */
static const Symbol *read_symbol(Reader *reader, size_t words) {
  uint64_t index = words == 1 ? read_word(reader) : read_counter(reader);
  if (index >= reader->names.count)
    reject(reader, words * GCOV_WORD, "an index is beyond the name table");
  if (reader->cursor.problem || index >= reader->names.count)
    return NULL;
  Name *name = &reader->names.items[index];
  if (!name->symbol)
    name->symbol = symbol_named(reader->profile, name->text);
  return name->symbol;
}

static void read_target(Reader *reader, Record *record) {
  if (read_word(reader) != GCOV_HISTOGRAM_CALL_TARGETS)
    reject(reader, GCOV_WORD, "a histogram is not one of call targets");
  const Symbol *callee = read_symbol(reader, 2);
  uint64_t count = read_counter(reader);
  if (callee)
    vec_push(&reader->draft, &record->targets, (CallTarget){callee, count});
}

static Record read_record(Reader *reader) {
  Record record = {.at = read_location(reader)};
  uint32_t targets = read_item_count(reader, TARGET_BYTES);
  record.count = read_counter(reader);
  for (; targets && !reader->cursor.problem; targets--)
    read_target(reader, &record);
  return record;
}

/* They may come in any order. Returns the sum of their counts. */
static uint64_t read_records(Reader *reader, Node *node, uint32_t count) {
  Node draft = {0};
  uint64_t total = 0;
  for (; count && !reader->cursor.problem; count--) {
    Record record = read_record(reader);
    vec_push(&reader->draft, &draft.body, record);
    total = count_add(total, record.count);
  }
  node_normalize(&reader->draft, &draft);
  node_add_samples(&reader->profile->arena, node, &draft, 1, NULL);
  arena_reset(&reader->draft);
  return total;
}

/* Returns what it added to the node's total. `depth` counts the node's own frame. */
static uint64_t read_body(Reader *reader, Node *node, unsigned depth) {
  uint32_t records = read_item_count(reader, RECORD_BYTES);
  uint32_t inlinees = read_item_count(reader, INLINEE_BYTES);
  uint64_t total = read_records(reader, node, records);
  if (inlinees && depth == MAX_CONTEXT_DEPTH)
    reject(reader, 0,
           arena_printf(reader->scratch, "inlining is more than %d calls deep", MAX_CONTEXT_DEPTH));
  for (; inlinees && !reader->cursor.problem; inlinees--) {
    Location site = read_location(reader);
    const Symbol *callee = read_symbol(reader, 1);
    if (!callee)
      break;
    Node *inlinee = node_child(reader->profile, node, site, callee);
    inlinee->inlined = true;
    total = count_add(total, read_body(reader, inlinee, depth + 1));
  }
  node->sampled = true;
  node->total = count_add(node->total, total);
  return total;
}

static void read_function(Reader *reader) {
  uint64_t head = read_counter(reader);
  if (reader->version == GCOV_VERSION_SUMMARIZED)
    read_counter(reader); /* when it first ran */
  const Symbol *function = read_symbol(reader, 1);
  if (!function)
    return;
  /* create_gcov repeats a function's samples for each alias, and two aliases may end up with one
   * name. As in LLVM's reader, the calls are added up and the rest counts once. */
  Node repeated = {.function = function}, *root = profile_root(reader->profile, function);
  root->head = count_add(root->head, head);
  read_body(reader, root->total ? &repeated : root, 1);
}

/* Only Google's branch of GCC 4 used these, to compile several sources together. */
static void skip_module(Reader *reader) {
  enum { FLAG_WORDS = 3, STRING_LISTS = 7 };
  read_string(reader);
  cursor_bytes(&reader->cursor, (uint64_t)FLAG_WORDS * GCOV_WORD);
  uint64_t strings = 0;
  for (int i = 0; i < STRING_LISTS; i++)
    strings += read_item_count(reader, STRING_BYTES);
  for (; strings && !reader->cursor.problem; strings--)
    read_string(reader);
}

static void read_sections(Reader *reader) {
  if (reader->version == GCOV_VERSION_SUMMARIZED) {
    skip_summary(reader);
    read_names(reader, 1);
  } else if (reader->version == GCOV_VERSION_PACKED) {
    read_names_of_version_2(reader);
  } else {
    read_names(reader, GCOV_WORD);
  }
  Cursor *cursor = &reader->cursor;
  for (uint32_t left = read_item_count(reader, FUNCTION_BYTES); left && !cursor->problem; left--)
    read_function(reader);
  enter_section(reader, GCOV_TAG_MODULES, "module list");
  for (uint32_t left = read_item_count(reader, MODULE_BYTES); left && !cursor->problem; left--)
    skip_module(reader);
  enter_section(reader, GCOV_TAG_WORKING_SET, "working set");
  cursor_bytes(cursor, (uint64_t)GCOV_WORKING_SET_ENTRIES * WORKING_SET_ENTRY_BYTES);
  if (cursor_left(cursor))
    cursor_fail(cursor, "more data follows the last section");
}

/* An instrumented program writes its compiler's release where the version is, as "B22*" for 12.2.
 * The legacy version is such a release too, so what follows the header decides. */
static bool is_from_instrumentation(Reader after_header, uint32_t version) {
  bool is_release = isalnum((int)(version >> 24)) && isdigit((int)(version >> 16 & 0xff)) &&
                    isdigit((int)(version >> 8 & 0xff));
  return is_release && read_word(&after_header) != GCOV_TAG_NAMES && !after_header.cursor.problem;
}

static bool read_file(Reader *reader, Error *error) {
  if (read_word(reader) != GCOV_MAGIC)
    reject(reader, GCOV_WORD, "the magic number is wrong");
  uint32_t version = read_word(reader);
  read_word(reader); /* a time stamp, which AutoFDO leaves 0 */
  if (is_from_instrumentation(*reader, version))
    return fail(error, "this is a .gcda file from -fprofile-generate or --coverage, not a sample "
                       "profile; give it to 'gcc -fprofile-use' or gcov, or make a sample profile "
                       "with 'afdo record --format gcov'");
  reader->version = version == GCOV_VERSION_LEGACY ? GCOV_VERSION_PADDED : version;
  if (!reader->cursor.problem &&
      (reader->version < GCOV_VERSION_PADDED || reader->version > GCOV_LATEST_VERSION))
    return fail(error,
                "byte %d: this GCC profile has version %" PRIu32 ", and only 1, 2 and 3 are read; "
                "write it with 'create_gcov --gcov_version=2'",
                GCOV_WORD, version);
  reader->profile->kind.gcov_version = (uint8_t)reader->version;
  read_sections(reader);
  if (reader->cursor.problem)
    return fail(error, "the GCC profile is cut short or damaged at byte %zu of %zu, in its %s: %s",
                reader->cursor.position, reader->cursor.bytes.length, reader->part,
                reader->cursor.problem);
  return reader->profile->roots.count || fail(error, NO_SAMPLES);
}

bool gcov_read(Profile *profile, const char *path, Str bytes, Error *error) {
  Arena scratch = {0};
  Reader reader = {.scratch = &scratch,
                   .profile = profile,
                   .cursor = {.bytes = bytes},
                   .big_endian = str_starts_with(bytes, "gcda"),
                   .part = "header"};
  profile->kind.layout = LAYOUT_NESTED;
  bool done = read_file(&reader, error) || fail_within(error, "%s", path);
  arena_free(&reader.draft);
  arena_free(&scratch);
  return done;
}
