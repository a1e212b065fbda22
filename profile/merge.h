/* Adding samples to a node. */
#ifndef AFDO_PROFILE_MERGE_H
#define AFDO_PROFILE_MERGE_H

#include "profile/profile.h"

/* Adds one node's own samples, times `weight`, to another, which lives in `arena`. If `from` is of
 * another profile, `symbols` has for each of its symbols, by number, the one to use. */
void node_add_samples(Arena *arena, Node *into, const Node *from, uint64_t weight,
                      const Symbol *const *symbols);

/* For readers, which append records, targets and values as the file has them: sorts them, and adds
 * up those that came twice. */
void node_normalize(Arena *arena, Node *node);
void node_append_value(Arena *arena, Node *node, ValueCount seen);

/* Gives an empty profile the kind, the quality, the symbols and the symbol list of another. Returns
 * the symbols as node_add_samples() wants them. */
const Symbol *const *profile_start_copy(Profile *copy, const Profile *original);

#endif
