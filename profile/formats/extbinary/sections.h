/* The container of an extbinary file: a header, then sections that may be compressed. */
#ifndef AFDO_PROFILE_FORMATS_EXTBINARY_SECTIONS_H
#define AFDO_PROFILE_FORMATS_EXTBINARY_SECTIONS_H

#include "profile/formats/formats.h"
#include "support/cursor.h"

typedef enum SectionType {
  SECTION_SUMMARY = 1,
  SECTION_NAMES = 2,
  SECTION_SYMBOL_LIST = 3,
  SECTION_OFFSETS = 4,
  SECTION_METADATA = 5,
  SECTION_CONTEXTS = 6,
  SECTION_SAMPLES = 32,
  SECTION_INDEX = 0x6f646661,   /* "afdo", far from LLVM's numbers */
  SECTION_QUALITY = 0x71646661, /* "afdq" */
  SECTION_VALUES = 0x76646661,  /* "afdv" */
} SectionType;

/* The flags of each type of section. */
enum {
  SUMMARY_PARTIAL = 1,
  SUMMARY_CONTEXTS = 2,
  SUMMARY_FLOW_SENSITIVE = 4,
  SUMMARY_PREINLINED = 16,
  SUMMARY_VTABLES = 32,
};
enum { NAMES_MD5 = 1, NAMES_FIXED_LENGTH = 2, NAMES_UNIQUE = 4 };
enum { METADATA_CHECKSUMS = 1, METADATA_ATTRIBUTES = 2 };
enum { OFFSETS_ORDERED = 1 };

/* The quality section starts with its version, and then has its flags. */
enum { QUALITY_VERSION = 1, QUALITY_EXACT = 1 };

typedef struct Section {
  uint64_t type; /* a SectionType, or one from a later LLVM */
  uint32_t flags;
  bool compressed, inflated; /* the bytes are so now, or were in the file */
  uint64_t offset;           /* in the file */
  Str bytes;
} Section;

typedef VEC(Section) Sections;

/* Lists the sections as stored, having checked that each lies within the file, and that those of
 * known types have only known flags. */
bool sections_read(Arena *arena, Str file, Sections *sections, Error *error);

/* Replaces the section's bytes by their contents, if they are compressed. */
bool section_decompress(Arena *arena, Section *section, Error *error);
void section_compress(Arena *arena, Section *section);

/* Fails, naming the place, if a cursor over the section's bytes has met a problem. */
bool section_check(const Section *section, const Cursor *cursor, Error *error);

/* Writes a file of these sections. */
bool sections_write(const Section *sections, uint32_t count, Sink sink, Error *error);

const char *section_name(uint64_t type);

#endif
