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

/* The name without the suffixes that an optimiser gives to copies and pieces of one function, such
 * as .llvm.7, .part.0, .isra.0 or .cold. Any other suffix marks a function of its own: a part of a
 * coroutine, the body of an OpenMP region, or one of several statics with one name. */
Str name_canonical(Str name);

/* What -funique-internal-linkage-names appends to the static functions of this source. */
Str name_unique_suffix(Arena *arena, Str source_path);

/* A C name is mangled on the way, as clang does: a debugger would not find it otherwise. IR has
 * lost the parameters' types, so f becomes _ZL1fv whatever they are. */
Str name_with_suffix(Arena *arena, Str stem, Str suffix);

/* Returns false, and changes nothing, unless the name ends in such a suffix. */
bool name_split_unique(Str name, Str *stem, Str *suffix);

/* f for _ZL1fv or _ZL1fi; empty for any other kind of name. */
Str name_in_c(Str stem);

/* A hash of what stays of a name when its function changes its parameters, its linkage or its file:
 * the scopes and the identifier. 0 for a template, an operator, or a mangling of another kind. For
 * Rust it is rust_name_key(). */
uint64_t name_stem_hash(Str name);

/* The bare identifier of a C++ function that is static or in an unnamed namespace. Empty for any
 * other, and for a template, an operator or a constructor. */
Str name_of_local(Str name);

/* Where a program has several bodies under one name, all but one have such a suffix in profiles and
 * in debug information. The second returns any other name as it is. */
Str name_with_body(Arena *arena, Str name, uint64_t tag);
Str name_without_body(Str name);

/* Whether the name says which module its function is from, as those of D and Rust do. */
bool name_has_module(Str name);

/* Whether it is the mangled name of a C++ destructor. It may say yes of a few others. */
bool name_is_destructor(Str name);

/* Whether -funique-internal-linkage-names made this name. */
bool name_is_uniqued(Str name);

#endif
