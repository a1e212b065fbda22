/* The orders in which the formats list things. They are llvm-profdata's, so that files compare
 * equal, and they are total, so that a file does not depend on how its profile was built. */
#ifndef AFDO_PROFILE_FORMATS_WRITE_ORDER_H
#define AFDO_PROFILE_FORMATS_WRITE_ORDER_H

#include "profile/values.h"

/* A file's top-level entries, by context. Each context is followed by those below it. */
Nodes entries_by_context(Arena *arena, const Profile *profile);

/* Indexes into `entries`: the largest total first, then in the order given. */
Indexes entries_by_total(Arena *arena, const Nodes *entries);

/* By site, then by name. The result may be the node's own list. */
Nodes children_in_order(Arena *arena, const Node *node);

/* Replaces the contents of `sorted`: the most frequent target first. */
void targets_in_order(Arena *arena, const Record *record, CallTargets *sorted);

/* Likewise, by name, for the vtables of one site. */
void vtables_in_order(Arena *arena, ValueSpan site, CallTargets *sorted);

/* For vec_sort of CallTargets. */
int compare_targets_by_name(const void *a, const void *b);

/* What a file of this profile has to make room for. */
typedef struct Inventory {
  Symbols symbols; /* those in use, by name */
  bool lacks_names, has_attributes, has_vtables;
} Inventory;

Inventory take_inventory(Arena *arena, const Profile *profile);

/* Replaces the contents of `frames` by the nodes from the root down to `node`. */
void context_frames(Arena *arena, Node *node, Nodes *frames);

#endif
