/* Value sites: all that a profile knows beyond how often a place ran and what it called.
 *
 * A site is a location of a node, a kind, and how often each of some values was seen there. Its
 * counts are in the units of the node's records, and no part of any total. They need not add up to
 * the record's count, so use their ratios. A place without a site is unknown.
 *
 * Merging, scaling, folding, stale matching and the formats treat all kinds alike, also those of a
 * later afdo. So a new kind needs only its line below, and a row in docs/reference/formats.md. */
#ifndef AFDO_PROFILE_VALUES_H
#define AFDO_PROFILE_VALUES_H

#include "profile/profile.h"

/* A kind is its name: four lower-case letters. */
#define VALUE_KIND(a, b, c, d) ((a) << 24 | (b) << 16 | (c) << 8 | (d))

enum {
  VALUE_EDGE = VALUE_KIND('e', 'd', 'g', 'e'),          /* at a block: the probe of the next */
  VALUE_MISPREDICTION = VALUE_KIND('m', 'i', 's', 's'), /* at a block: 1 for a miss after it */
  VALUE_SIZE = VALUE_KIND('s', 'i', 'z', 'e'),          /* given to memcpy and its like */
  VALUE_VTABLE = VALUE_KIND('v', 't', 'b', 'l'),        /* at a virtual call; only carried along */
};

/* Larger sizes, and those that are rare at their site, all count as the second of these. */
enum { LARGEST_KEPT_SIZE = 128, OTHER_SIZES };

/* Such values are renumbered when a stale profile is matched. 0 stands for no probe. */
static inline bool value_kind_holds_probes(ValueKind kind) {
  return kind == VALUE_EDGE;
}

typedef struct ValueKindName {
  char text[5];
} ValueKindName;

ValueKindName value_kind_name(ValueKind kind);

/* Returns 0 if no kind can have that name. */
ValueKind value_kind_named(Str name);

/* A stretch of Node.values, valid until the node changes. */
typedef struct ValueSpan {
  const ValueCount *items;
  uint32_t count;
} ValueSpan;

/* All of a node's, those of one kind, and those of one site. Each may be empty. */
ValueSpan node_values(const Node *node);
ValueSpan node_values_of_kind(const Node *node, ValueKind kind);
ValueSpan node_value_site(const Node *node, ValueKind kind, Location at);

/* These take the first site, or all of the first kind, from `rest`. They are empty at its end. */
ValueSpan values_take_site(ValueSpan *rest);
ValueSpan values_take_kind(ValueSpan *rest);

uint64_t values_total(ValueSpan values);

/* How often a site had this value. */
uint64_t values_count_of(ValueSpan site, uint64_t value);

/* Adds to the count of `seen`'s value at its site. Files keep only nodes that are `sampled`. */
void node_add_value(Arena *arena, Node *node, ValueCount seen);

/* For vec_sort: the order of Node.values. */
int compare_values(const void *a, const void *b);

#endif
