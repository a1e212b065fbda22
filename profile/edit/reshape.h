/* The same samples in another tree: another layout, or fewer contexts.
 *
 * A context that leaves its place is folded: added to its function's base profile, while its caller
 * keeps the count of the call. */
#ifndef AFDO_PROFILE_EDIT_RESHAPE_H
#define AFDO_PROFILE_EDIT_RESHAPE_H

#include "profile/profile.h"

#define FOLD_ALL UINT64_MAX

/* A context is cold if all its samples together are rarer than the counts that make up this many
 * millionths of the profile. */
enum { TRIM_CUTOFF = 999900 };

typedef struct Shape {
  Layout layout;
  /* Folds each context that, with all below it, has a smaller total. FOLD_ALL leaves it flat. */
  uint64_t fold_below;
  /* If set, it names the nodes whose own samples are dropped. Their callees are folded. */
  struct {
    const void *self;
    bool (*is_unwanted)(const void *self, const Node *node);
  } censor;
} Shape;

/* Fills an empty profile. Each function must have one checksum. The summary is copied, and still
 * holds if contexts were only folded within the context layout. */
void profile_copy_reshaped(Profile *copy, const Profile *profile, Shape shape);

/* The same in place. Pointers into the tree die. */
void profile_reshape(Profile *profile, Shape shape);

/* Divides every count by 1 or more, rounding to the nearest, but not to zero. A total stays the sum
 * of its parts if it was that. The summary must be made again. */
void profile_divide(Profile *profile, double divisor);

typedef VEC(uint64_t) Totals;

/* What `fold_below` is compared with, for every node, the largest first. */
Totals profile_ranked_totals(Arena *arena, const Profile *profile);

/* The `fold_below` that would leave at most about `count` contexts besides the base profiles. */
uint64_t profile_threshold_for(const Profile *profile, uint32_t count);

/* The total of a node with all below it. */
uint64_t node_inclusive_total(const Node *node, Layout layout);

#endif
