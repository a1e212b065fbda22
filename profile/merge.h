/* Adding samples to a profile. */
#ifndef AFDO_PROFILE_MERGE_H
#define AFDO_PROFILE_MERGE_H

#include "profile/profile.h"
#include "support/error.h"

/* Adds one node's own samples, times `weight`, to another. `from` may be of another profile. */
void node_add_samples(Profile *profile, Node *into, const Node *from, uint64_t weight);

/* Gives a node its checksum. Fails if it has another: the counts of two CFGs do not add up. */
bool node_set_checksum(Node *node, uint64_t checksum, Error *error);

/* Adds a copy of a subtree, from any profile, to `into`. Fails as node_set_checksum() does. */
bool node_merge(Profile *profile, Node *into, const Node *from, uint64_t weight, Error *error);

void profile_merge_symbol_list(Profile *into, const Profile *from);

/* Adds all of `from`, times `weight`. Fails if the kinds differ, or a context's checksums. The
 * summary is left for the caller to renew, once. */
bool profile_merge(Profile *into, const Profile *from, uint64_t weight, Error *error);

#endif
