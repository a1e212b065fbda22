#include "profile/formats/extbinary/sections.h"

#include "profile/formats/extbinary/extbinary.h"
#include "support/compress.h"

#include <inttypes.h>
#include <string.h>

/* Version 104 has the layout of 103, which is written because every LLVM reads it. */
enum { VERSION = 103, LATEST_VERSION = 104, HEADER_ENTRY_BYTES = 32 };

/* The lower half of a section's flags is for any type, and the upper half for its own. FLAT only
 * says that its entries have no inlinees. */
enum { COMPRESSED = 1, FLAT = 2, OWN_FLAGS_SHIFT = 32 };

static const struct KnownSection {
  SectionType type;
  uint32_t flags;
  const char *name;
} KNOWN_SECTIONS[] = {
    {SECTION_SUMMARY,
     SUMMARY_PARTIAL | SUMMARY_CONTEXTS | SUMMARY_FLOW_SENSITIVE | SUMMARY_PREINLINED |
         SUMMARY_VTABLES,
     "summary"},
    {SECTION_NAMES, NAMES_MD5 | NAMES_FIXED_LENGTH | NAMES_UNIQUE, "name table"},
    {SECTION_SYMBOL_LIST, 0, "symbol list"},
    {SECTION_OFFSETS, OFFSETS_ORDERED, "offset table"},
    {SECTION_METADATA, METADATA_CHECKSUMS | METADATA_ATTRIBUTES, "metadata"},
    {SECTION_CONTEXTS, 0, "context table"},
    {SECTION_SAMPLES, 0, "samples"},
    {SECTION_INDEX, 0, "index"},
    {SECTION_QUALITY, 0, "quality"},
    {SECTION_VALUES, 0, "values"},
};

/* Flags that LLVM has gained since version 23. Each gives its section another layout. */
static const struct {
  SectionType type;
  uint32_t flag;
  const char *name;
} LATER_FLAGS[] = {
    {SECTION_NAMES, 8, "SecFlagEytzinger, from -md5-indexed-tables"},
    {SECTION_OFFSETS, 2, "SecFlagEytzinger, from -md5-indexed-tables"},
    {SECTION_SYMBOL_LIST, 1, "SecFlagMD5, from -md5-prof-sym-list"},
};

/* "SPROF42" and the format's number, 4, as a ULEB128. */
static const char MAGIC[] = "\x84\xe4\xd0\xb1\xf4\xc9\x94\xa8\x53";
enum { MAGIC_BYTES = sizeof MAGIC - 1 };

bool extbinary_recognize(Str bytes) {
  /* A file cut inside its magic number is still one of ours. */
  size_t length = bytes.length < MAGIC_BYTES ? bytes.length : MAGIC_BYTES;
  return length && memcmp(bytes.data, MAGIC, length) == 0;
}

static const struct KnownSection *find_known(uint64_t type) {
  for (size_t i = 0; i < COUNT_OF(KNOWN_SECTIONS); i++)
    if (KNOWN_SECTIONS[i].type == type)
      return &KNOWN_SECTIONS[i];
  return NULL;
}

const char *section_name(uint64_t type) {
  const struct KnownSection *known = find_known(type);
  return known ? known->name : "unknown";
}

static const char *flag_name(uint64_t type, uint64_t flag) {
  for (size_t i = 0; i < COUNT_OF(LATER_FLAGS); i++)
    if (LATER_FLAGS[i].type == type && (uint64_t)LATER_FLAGS[i].flag << OWN_FLAGS_SHIFT == flag)
      return LATER_FLAGS[i].name;
  return "unknown";
}

/* LLVM adds flags without a new version. To read on would take another layout for damage, or worse,
 * for counts. */
static bool check_flags(uint64_t type, uint64_t flags, Error *error) {
  const struct KnownSection *known = find_known(type);
  uint64_t unknown =
      known ? flags & ~((uint64_t)known->flags << OWN_FLAGS_SHIFT | COMPRESSED | FLAT) : 0;
  uint64_t first = unknown & -unknown;
  return !unknown ||
         fail(error,
              "its %s section has the flag %#" PRIx64 " (%s), which afdo does not read; if a newer "
              "LLVM wrote it, convert it with that LLVM's 'llvm-profdata merge --sample --text'",
              known->name, first, flag_name(type, first));
}

bool sections_read(Arena *arena, Str file, Sections *sections, Error *error) {
  Cursor cursor = {.bytes = file};
  cursor_bytes(&cursor, MAGIC_BYTES);
  uint64_t version = cursor_uleb(&cursor);
  if (!cursor.problem && (version < VERSION || version > LATEST_VERSION))
    return fail(error, "the format's version is %" PRIu64 ", and only %d and %d are known", version,
                VERSION, LATEST_VERSION);
  uint64_t count = cursor_u64(&cursor);
  if (cursor.problem || count > cursor_left(&cursor) / HEADER_ENTRY_BYTES)
    return fail(error, "the file is cut short or damaged: it ends at byte %zu, inside its header",
                file.length);

  uint64_t end = 0;
  for (uint64_t i = 0; i < count; i++) {
    uint64_t type = cursor_u64(&cursor), flags = cursor_u64(&cursor);
    uint64_t offset = cursor_u64(&cursor), size = cursor_u64(&cursor);
    if (offset > file.length || size > file.length - offset)
      return fail(error,
                  "the file is cut short or damaged: it ends at byte %zu, but its %s section has "
                  "%" PRIu64 " bytes from byte %" PRIu64,
                  file.length, section_name(type), size, offset);
    if (!check_flags(type, flags, error))
      return false;
    vec_push(arena, sections,
             (Section){type, (uint32_t)(flags >> OWN_FLAGS_SHIFT), (flags & COMPRESSED) && size,
                       false, offset, (Str){file.data + offset, size}});
    end = offset + size > end ? offset + size : end;
  }
  return !end || file.length - end < MAGIC_BYTES ||
         !extbinary_recognize((Str){file.data + end, file.length - end}) ||
         fail(error,
              "another profile starts at byte %" PRIu64
              "; add profiles up with 'afdo merge', not with cat",
              end);
}

static bool inflate_section(Arena *arena, Section *section, Error *error) {
  Cursor cursor = {.bytes = section->bytes};
  uint64_t size = cursor_uleb(&cursor);
  Str stream = cursor_bytes(&cursor, cursor_uleb(&cursor));
  if (cursor.problem)
    return fail(error, "%s", cursor.problem);
  if (size > MAX_INFLATED_BYTES)
    return fail(error, "the compressed data holds %" PRIu64 " bytes, and the limit is %zu", size,
                MAX_INFLATED_BYTES);
  Buffer contents = {.arena = arena};
  if (!decompress_bytes(stream, size, &contents, error))
    return false;
  if (contents.length != size)
    return fail(error, "the compressed data holds %zu bytes, not %" PRIu64, contents.length, size);
  section->bytes = buffer_contents(&contents);
  section->compressed = false;
  section->inflated = true;
  return true;
}

bool section_decompress(Arena *arena, Section *section, Error *error) {
  return !section->compressed || inflate_section(arena, section, error) ||
         fail_within(error, "%s section, at byte %" PRIu64, section_name(section->type),
                     section->offset);
}

void section_compress(Arena *arena, Section *section) {
  section->compressed = true;
  if (!section->bytes.length)
    return;
  Buffer stream = {.arena = arena}, stored = {.arena = arena};
  compress_bytes(section->bytes, &stream);
  buffer_uleb(&stored, section->bytes.length);
  buffer_uleb(&stored, stream.length);
  buffer_append(&stored, buffer_contents(&stream));
  section->bytes = buffer_contents(&stored);
}

bool section_check(const Section *section, const Cursor *cursor, Error *error) {
  const char *name = section_name(section->type);
  if (!cursor->problem)
    return true;
  if (section->inflated)
    return fail(error, "%s section, at byte %zu of its contents: %s", name, cursor->position,
                cursor->problem);
  return fail(error, "%s section, at byte %" PRIu64 ": %s", name,
              section->offset + cursor->position, cursor->problem);
}

bool sections_write(const Section *sections, uint32_t count, Sink sink, Error *error) {
  Arena scratch = {0};
  Buffer header = {.arena = &scratch};
  buffer_append(&header, (Str){MAGIC, MAGIC_BYTES});
  buffer_uleb(&header, VERSION);
  buffer_u64(&header, count);
  uint64_t offset = header.length + (uint64_t)count * HEADER_ENTRY_BYTES;
  for (const Section *section = sections; section < sections + count; section++) {
    buffer_u64(&header, section->type);
    buffer_u64(&header, (uint64_t)section->flags << OWN_FLAGS_SHIFT |
                            (section->compressed ? COMPRESSED : 0));
    buffer_u64(&header, offset);
    buffer_u64(&header, section->bytes.length);
    offset += section->bytes.length;
  }
  bool written = sink.take(sink.self, buffer_contents(&header), error);
  for (uint32_t i = 0; written && i < count; i++)
    written = sink.take(sink.self, sections[i].bytes, error);
  arena_free(&scratch);
  return written;
}
