/* The container of an extbinary file: a header, then sections that may be compressed. */
#ifndef AFDO_PROFILE_FORMATS_EXTBINARY_SECTIONS_H
#define AFDO_PROFILE_FORMATS_EXTBINARY_SECTIONS_H

#include "support/buffer.h"
#include "support/error.h"
#include "support/vec.h"

typedef enum SectionType {
  SECTION_SUMMARY = 1,
  SECTION_NAMES = 2,
  SECTION_SYMBOL_LIST = 3,
  SECTION_OFFSETS = 4,
  SECTION_METADATA = 5,
  SECTION_CONTEXTS = 6,
  SECTION_SAMPLES = 32,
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

typedef struct Section {
  uint64_t type; /* a SectionType, or one from a later LLVM */
  uint32_t flags;
  bool compressed;
  uint64_t offset; /* in the file */
  Str bytes;
} Section;

typedef VEC(Section) Sections;

/* Lists the sections as stored, having checked that each lies within the file. */
bool sections_read(Arena *arena, Str file, Sections *sections, Error *error);

/* Replaces a compressed section's bytes by their contents. */
bool section_decompress(Arena *arena, Section *section, Error *error);

/* Appends a file of these sections to `out`, compressing those that ask for it. */
void sections_write(const Sections *sections, Buffer *out);

const char *section_name(uint64_t type);

#endif
