/* The tables of an extbinary file, skimmed to learn which entries to decode and where their parts
 * are. Nothing is hashed or copied for an entry that is not wanted, and with an index the blocks
 * that hold none are not even looked at.
 *
 * An entry is known by a number: in the context table, or in the nested layout the name table. */
#ifndef AFDO_PROFILE_FORMATS_EXTBINARY_TABLES_H
#define AFDO_PROFILE_FORMATS_EXTBINARY_TABLES_H

#include "profile/formats/extbinary/index.h"
#include "profile/formats/extbinary/sections.h"
#include "profile/formats/extbinary/value_sites.h"
#include "profile/formats/reading.h"

#include <stdatomic.h>

#define TOO_DEEP "a context is deeper than any real one"

typedef struct Name {
  Str text; /* empty for an MD5 name */
  Guid md5;
  _Atomic(const Symbol *) symbol; /* once used */
  bool skimmed, selected;
} Name;

typedef struct Entry {
  size_t frames, metadata; /* positions in their tables, checked; 0 where there is none */
  uint32_t leaf;           /* of a context: its last frame's place in the name table */
  bool wanted;
  atomic_bool loaded;
} Entry;

/* A stretch of a samples section that holds whole entries. */
typedef struct Stretch {
  const Section *section;
  uint64_t start, end; /* an end of 0 means after one entry */
} Stretch;

typedef struct Tables {
  Reading *reading;
  Arena arena;
  Sections sections;
  Section *name_table, *context_table, *metadata, *symbol_list; /* all but the first may be NULL */
  Section *value_table;                                         /* may be NULL */
  ValueSection values;                                          /* open once there are stretches */
  bool has_vtables, has_index;
  Index index;
  Name *names;
  Entry *entries;
  uint32_t name_count, entry_count;
  VEC(Stretch) stretches; /* to decode, in the order of the file */
} Tables;

/* Start them as `(Tables){.reading = …}`, and free the arena in the end. This also reads the kind,
 * the summary, the quality and the symbol list. */
bool tables_skim(Tables *tables, Str file, Error *error);

/* NULL if the table has no such name. */
Name *tables_name(Tables *tables, uint64_t number);

/* These read a number and look it up. They return NULL when the cursor has failed. */
Name *tables_read_name(Tables *tables, Cursor *cursor);
Entry *tables_read_entry(Tables *tables, Cursor *cursor);

static inline bool tables_have_contexts(const Tables *tables) {
  return tables->reading->kind.layout == LAYOUT_CONTEXT;
}

static inline Location read_location(Cursor *cursor) {
  uint32_t id = cursor_uleb32(cursor);
  return (Location){id, cursor_uleb32(cursor)};
}

/* A node's own metadata, without its inlinees'. */
static inline void read_metadata(Cursor *cursor, uint32_t flags, Node *node) {
  node->checksum = flags & METADATA_CHECKSUMS ? cursor_uleb(cursor) : 0;
  node->attributes = flags & METADATA_ATTRIBUTES ? cursor_uleb32(cursor) : 0;
}

#endif
