/* Walks two profiles side by side, which their sorted children and records allow. */
#ifndef AFDO_PROFILE_ANALYSIS_PAIRS_H
#define AFDO_PROFILE_ANALYSIS_PAIRS_H

#include "profile/analysis/function_totals.h"

/* One context in both profiles. One of the two may be NULL. */
typedef struct NodePair {
  const Node *side[2];
} NodePair;

typedef struct RecordPair {
  uint64_t count[2]; /* 0 where there is no record */
  bool present[2];
} RecordPair;

/* How far a walk has come. It starts zeroed. */
typedef struct PairWalk {
  uint32_t next[2];
} PairWalk;

/* Each next_ function gives one more pair, or returns false at the end. */

static inline bool next_roots(const Profile *first, const Profile *second, PairWalk *walk,
                              NodePair *roots) {
  if (walk->next[0] < first->roots.count) {
    const Node *root = first->roots.items[walk->next[0]++];
    *roots = (NodePair){{root, profile_find_root(second, root->function->guid)}};
    return true;
  }
  while (walk->next[1] < second->roots.count) {
    *roots = (NodePair){{NULL, second->roots.items[walk->next[1]++]}};
    if (!profile_find_root(first, roots->side[1]->function->guid))
      return true;
  }
  return false;
}

static inline void pair_prefetch_children(NodePair nodes) {
  for (int side = 0; side < 2; side++)
    if (nodes.side[side])
      node_prefetch_children(nodes.side[side]);
}

static inline const Node *child_or_null(const Node *node, uint32_t index) {
  return node && index < node->children.count ? node->children.items[index] : NULL;
}

static inline bool next_children(NodePair parents, PairWalk *walk, NodePair *children) {
  const Node *a = child_or_null(parents.side[0], walk->next[0]);
  const Node *b = child_or_null(parents.side[1], walk->next[1]);
  if (!a && !b)
    return false;
  int order = !b ? -1 : !a ? 1 : ORDER(location_key(a->site), location_key(b->site));
  if (!order)
    order = ORDER(a->function->guid, b->function->guid);
  *children = (NodePair){{order <= 0 ? a : NULL, order >= 0 ? b : NULL}};
  walk->next[0] += order <= 0;
  walk->next[1] += order >= 0;
  return true;
}

static inline const Record *record_or_null(const Node *node, uint32_t index) {
  return node && index < node->body.count ? &node->body.items[index] : NULL;
}

static inline bool next_records(NodePair nodes, PairWalk *walk, RecordPair *records) {
  const Record *a = record_or_null(nodes.side[0], walk->next[0]);
  const Record *b = record_or_null(nodes.side[1], walk->next[1]);
  if (!a && !b)
    return false;
  bool in_a = a && (!b || location_key(a->at) <= location_key(b->at));
  bool in_b = b && (!a || location_key(b->at) <= location_key(a->at));
  *records = (RecordPair){{in_a ? a->count : 0, in_b ? b->count : 0}, {in_a, in_b}};
  walk->next[0] += in_a;
  walk->next[1] += in_b;
  return true;
}

#endif
