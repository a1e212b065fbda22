/* Builds a profile from contexts that come in any order, from any number of threads and files.
 *
 * What comes twice is added up, so the builder needs memory for the result alone. A context is
 * found by a hash of its frames, and the tree is linked only at the end. */
#ifndef AFDO_PROFILE_FORMATS_BUILDER_H
#define AFDO_PROFILE_FORMATS_BUILDER_H

#include "profile/profile.h"
#include "support/error.h"

typedef struct Builder Builder;

typedef struct Frame {
  const Symbol *function;
  Location site; /* in the frame before */
  uint64_t key;  /* of the context up to here */
} Frame;

/* A context, from its root down. */
typedef VEC(Frame) Frames;

/* The first frame's site is ignored. */
void frames_push(Arena *arena, Frames *frames, Location site, const Symbol *function);

/* Where samples come from. The path must outlive the builder. */
typedef struct Origin {
  const char *path;
  uint64_t weight;
} Origin;

/* The profile must be empty, and is the builder's until builder_finish(). */
Builder *builder_start(Profile *profile, unsigned threads);

/* The function of this name; of this GUID if the name is empty. */
const Symbol *builder_symbol(Builder *builder, Guid guid, Str name);

void builder_add_binary_symbol(Builder *builder, Str name);

/* Adds a node's own samples, whose symbols are the builder's, to a context. Fails if that has
 * another checksum: the counts of two CFGs do not add up. */
bool builder_add(Builder *builder, const Frames *context, const Node *samples, Origin origin,
                 Error *error);

/* Adds a whole profile, and fails likewise. */
bool builder_add_profile(Builder *builder, const Profile *profile, Origin origin, Error *error);

/* Whether two files have disagreed on a checksum. */
bool builder_met_two_versions(const Builder *builder);

/* Whether a context has come both with and without the mark that its samples are copies. The sum
 * has the mark, and is wrong. */
bool builder_met_mixed_copies(const Builder *builder);

/* Completes the tree, after a failure too, and frees the builder. The summary is left as it is. */
void builder_finish(Builder *builder, ProfileKind kind);

#endif
