/* How functions are identified: by the GUID of their canonical name. */
#ifndef AFDO_SUPPORT_NAME_H
#define AFDO_SUPPORT_NAME_H

#include "support/arena.h"
#include "support/str.h"

/* The first eight bytes of the name's MD5, little-endian, as everywhere in LLVM. */
typedef uint64_t Guid;

Guid name_guid(Str name);

/* A hash that is many times cheaper than the GUID, for looking names up. Never stored. */
uint64_t name_hash(Str name);

/* The name without the suffixes that the optimiser gives to copies of one function. */
Str name_canonical(Str name);

/* What -funique-internal-linkage-names appends to the static functions of this source. */
const char *name_unique_suffix(Arena *arena, Str source_path);

/* Whether -funique-internal-linkage-names made this name. */
bool name_is_uniqued(Str name);

#endif
