/* Where the sampler's addresses lie: in which file, and in which of the binaries. */
#ifndef AFDO_TOOLS_PROFGEN_READERS_CODE_MAP_H
#define AFDO_TOOLS_PROFGEN_READERS_CODE_MAP_H

#include "tools/profgen/attribute/tally.h"
#include "tools/profgen/profgen.h"

typedef struct KnownSegment {
  SeenFile *file;
  CodeAddress first;
  uint32_t size;
  uint64_t offset;
  bool is_program;
  Address address;     /* of `first`; 0 if it is not in a binary */
  Address raw_address; /* the same among the raw samples; 0 if it is not kept there */
} KnownSegment;

/* Start one with code_map_start(). */
typedef struct CodeMap {
  Profgen *profgen;
  bool has_thunks, has_raw;
  Tally *tally, *raw_tally; /* of the binaries, and of the code whose samples are kept raw */
  uint32_t count;           /* of segments, besides the first */
  KnownSegment segments[CHANNEL_SEGMENTS + 1]; /* the first is all code in no file */
  uint16_t by_granule[GRANULES];
} CodeMap;

/* It also makes the tallies ask this map about functions. */
void code_map_start(CodeMap *map, Profgen *profgen, Tally *tally, Tally *raw_tally);

/* Adds a segment, given all but its addresses, and tells the tallies whether it is of interest. One
 * whose addresses are impossible, or taken, is left out. */
void code_map_add(CodeMap *map, KnownSegment segment);

static inline const KnownSegment *code_map_segment(const CodeMap *map, CodeAddress address) {
  return &map->segments[map->by_granule[(address & CODE_ADDRESS_MASK) >> GRANULE_BITS]];
}

/* Joins the branches into, within and out of each thunk into the one that they stand for, in place.
 * Returns the new number of entries. */
uint32_t code_map_skip_thunks(const CodeMap *map, TraceEntry *entries, uint32_t count);

/* Moves the tally's counts to the profile in the making, and empties it. */
void code_map_settle(const CodeMap *map);

/* The same for the raw tally, whose counts are multiplied by `scale`. */
void code_map_settle_raw(const CodeMap *map, uint64_t scale);

#endif
