/* Parses a part of a text profile: some whole entries. */
#ifndef AFDO_PROFILE_FORMATS_TEXT_PARSER_H
#define AFDO_PROFILE_FORMATS_TEXT_PARSER_H

#include "profile/formats/builder.h"

/* Lines count from 1, at the part's start. */
typedef struct PartFacts {
  size_t lines;           /* after a failure, up to the line at fault */
  size_t first_unchecked; /* the line of the first entry without a checksum, or 0 */
  size_t entries, checksums, odd_checksums;
  QualitySum quality; /* files that were joined with cat have a line each */
  bool preinlined;
  bool ends_in_odd_checksum; /* one that no CFG has, with no line end after it */
} PartFacts;

typedef struct CachedName {
  uint64_t hash;
  const Symbol *symbol;
} CachedName;

/* A thread's own, so that it seldom has to queue for the builder's symbols. It starts zeroed. */
typedef struct NameCache {
  CachedName *slots;
  size_t count; /* a power of two */
} NameCache;

bool text_parse_part(Builder *builder, Origin origin, Layout layout, NameCache *names, Str text,
                     PartFacts *facts, Error *error);

#endif
