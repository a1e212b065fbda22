/* Which blocks and calls of a function get probes, their ids, and the checksum of its CFG.
 *
 * These are part of the profile format: they must equal LLVM's, or neither side could use the
 * other's profiles. docs/internals/probes.md states the rules. */
#ifndef AFDO_PROBES_NUMBERING_H
#define AFDO_PROBES_NUMBERING_H

#include "support/graph.h"

typedef struct BlockShape {
  uint32_t call_count; /* invokes, and calls other than of intrinsics */
  bool is_exception_pad;
  bool ends_in_invoke; /* its first edge is then the normal one */
} BlockShape;

typedef struct BlockProbes {
  uint32_t id;            /* 0 if the block has no probe */
  uint32_t first_call_id; /* its calls are numbered from here, in order */
  uint32_t call_count;    /* how many of its calls have probes */
} BlockProbes;

typedef struct Numbering {
  BlockProbes *blocks;
  uint64_t checksum;
  bool incomplete; /* the ids ran out before the function's end */
} Numbering;

/* Blocks are numbered in the function's layout order. */
Numbering number_probes(Arena *arena, const Graph *cfg, const BlockShape *shapes);

#endif
