/* A profile's samples, function by function.
 *
 * A sample is one unit of a record's count, as in the summary. A node's stated `total` is not used:
 * it may cover its children, and in line-based profiles it counts instructions. Make them after
 * profile_remove_copies(), or some samples count twice. They point into the profile. */
#ifndef AFDO_PROFILE_ANALYSIS_FUNCTION_TOTALS_H
#define AFDO_PROFILE_ANALYSIS_FUNCTION_TOTALS_H

#include "profile/values.h"

/* A sum of counts that never saturates, so shares of it stay right. Aligned as an arena aligns. */
typedef unsigned __int128 Total __attribute__((aligned(8)));

static inline uint64_t total_as_count(Total total) {
  return total > UINT64_MAX ? UINT64_MAX : (uint64_t)total;
}

static inline double total_share(Total part, Total whole) {
  return whole ? (double)part / (double)whole : 0;
}

/* Orders as location_compare() does, for inner loops. */
static inline uint64_t location_key(Location at) {
  return (uint64_t)at.id << 32 | at.discriminator;
}

typedef struct FunctionSamples {
  const Symbol *function;
  Total self;
  Total inclusive; /* of the contexts that have it in any frame, each once */
  uint64_t entries;
  uint64_t checksum; /* the largest that a context states, or 0 */
  const Node **nodes;
  uint32_t node_count, context_count; /* the second leaves out frames that only lead deeper */
} FunctionSamples;

typedef struct FunctionTotals {
  const Profile *profile;
  FunctionSamples *functions; /* by Symbol.number; one that is only called has no nodes */
  Total samples;
  uint64_t context_count;
  uint32_t function_count; /* of those with a context */
  uint32_t depth;          /* the frames of the longest context */
} FunctionTotals;

FunctionTotals function_totals_make(Arena *arena, const Profile *profile);

/* "flat", "nested", "pre-inlined" or "context". */
const char *function_totals_layout(const FunctionTotals *totals);

/* The node's own samples, without its children's. */
Total node_samples(const Node *node);

/* A large tree lies in memory in the file's order, so a walk mostly waits for it. Call this on
 * reaching a node, to have its children fetched together. */
void node_prefetch_children(const Node *node);

/* The function's node with this index. It has those after it fetched. */
const Node *function_node(const FunctionSamples *function, uint32_t index);

/* Whether the node's function is also one of its callers. */
bool node_is_recursive(const Node *node);

typedef struct Block {
  Location at;
  Total samples;
} Block;

typedef VEC(Block) Blocks;

/* Replaces the contents of `blocks` by the records of all the function's contexts, added up, by
 * location. The nested layout has no record for a call that is inlined; `inlined_calls` adds one.
 */
void function_blocks(Arena *arena, const FunctionTotals *totals, const FunctionSamples *function,
                     bool inlined_calls, Blocks *blocks);

/* The value sites of all the function's contexts, added up. */
ValueSpan function_values(Arena *arena, const FunctionSamples *function);

#endif
