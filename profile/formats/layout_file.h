/* A layout file: for each function that ran, the order of its blocks, by keys that outlast edits.
 *
 *     # afdo layout 1
 *     # function NAME ALIAS…
 *     # ran KEY…
 *     # idle KEY…
 *
 * A linker reads its flags before it loads a plugin, so the file travels as LLVM's list of block
 * sections. Each line is a comment there, and LLVM sees an empty list. */
#ifndef AFDO_PROFILE_FORMATS_LAYOUT_FILE_H
#define AFDO_PROFILE_FORMATS_LAYOUT_FILE_H

#include "profile/formats/block_keys.h"

typedef struct FunctionLayout {
  BlockKeys ran;  /* in their best order, the entry first */
  BlockKeys idle; /* the others */
} FunctionLayout;

/* A module needs few of a file's functions, so their keys stay text until they are needed. */
typedef struct LayoutEntry {
  Str names;     /* separated by spaces */
  Str blocks;    /* the lines `ran` and `idle` */
  uint32_t line; /* of the names */
} LayoutEntry;

typedef VEC(LayoutEntry) LayoutEntries;

/* Whether it claims to be one, of any version. */
bool layout_file_is(Str text);

/* The entries point into the text. `path` is for the error. */
bool layout_file_read(Arena *arena, const char *path, Str text, LayoutEntries *entries,
                      Error *error);

/* Returns false if an entry's blocks are malformed. */
bool layout_file_read_blocks(Arena *arena, Str blocks, FunctionLayout *layout);

/* Reads all of it, for its faults. */
bool layout_file_check(const char *path, Str text, Error *error);

void layout_file_begin(Buffer *out);
void layout_file_add(Buffer *out, Str names, const FunctionLayout *layout);

#endif
