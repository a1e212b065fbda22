/* What the wrappers tell `afdo optimize` of one build: a file to which they all append. */
#ifndef AFDO_TOOLS_WRAPPER_JOURNAL_H
#define AFDO_TOOLS_WRAPPER_JOURNAL_H

#include "tools/toolchain/process.h"

typedef enum Entry {
  ENTRY_COMPILED,    /* a source, as this build was meant to compile it */
  ENTRY_MADE,        /* the output of such a compile, or of a link */
  ENTRY_OLD_INPUT,   /* an object or an archive that was linked, and is older than this build */
  ENTRY_LEFT_ALONE,  /* a sentence on why some compile went without the plugin */
  ENTRY_UNOPTIMIZED, /* the same where it was not to be optimised, as some are in most builds */
  ENTRY_NOTE,        /* a sentence for the user */
  ENTRY_KINDS
} Entry;

/* The texts of each kind, sorted and without repeats. Paths are absolute. */
typedef struct Journal {
  Words entries[ENTRY_KINDS];
} Journal;

bool journal_add(const char *path, Entry kind, const char *text, Error *error);
bool journal_read(Arena *arena, const char *path, Journal *journal, Error *error);

#endif
