/* The section that holds value sites, but for vtables, which LLVM has among the samples.
 *
 * It is read entry by entry, so a compile decodes only the sites of the entries that it loads. An
 * entry's part has its nodes' sites in the order in which the samples section has the nodes. */
#ifndef AFDO_PROFILE_FORMATS_EXTBINARY_VALUE_SITES_H
#define AFDO_PROFILE_FORMATS_EXTBINARY_VALUE_SITES_H

#include "profile/profile.h"
#include "support/buffer.h"
#include "support/cursor.h"

/* `entries` is by entry number, with NULL for a number that has none. Writes nothing if there are
 * no sites. */
void value_section_write(Buffer *out, const Nodes *entries, Layout layout);

/* A zeroed one has no sites. */
typedef struct ValueSection {
  Str bytes, kinds, block_starts;
  uint32_t entry_count;
  size_t parts; /* where they start */
} ValueSection;

/* Leaves `section` zeroed if its version is unknown. Problems are the cursor's. */
void value_section_open(ValueSection *section, Cursor *cursor);

/* A cursor that ends with the entry's part, and has nothing left if the entry has no sites. */
Cursor value_section_find(const ValueSection *section, uint32_t entry);

/* Appends the next node's sites, for node_normalize(). */
void value_section_read_node(const ValueSection *section, Cursor *part, Arena *arena, Node *node);

#endif
