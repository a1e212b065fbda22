/* What the machine code of one binary did, by function and by block. */
#ifndef AFDO_TOOLS_LAYOUT_ACTIVITY_H
#define AFDO_TOOLS_LAYOUT_ACTIVITY_H

#include "tools/layout/block_map.h"
#include "tools/layout/ext_tsp.h"
#include "tools/profgen/profgen.h"

/* A function is known by its index in Binary.functions; a piece counts toward its whole. */
typedef struct Activity {
  Arena arena;
  const Binaries *binaries;
  const Binary *binary;
  BlockMap map; /* may be empty */

  Indexes first_runs; /* the functions that ran, in the order in which they were first seen */
  Map seen_addresses, seen_functions;

  /* After activity_measure(): */
  uint64_t *work; /* for each function, the bytes that it ran, or its points */
  Jumps calls;    /* between functions */
  bool *ran;      /* for each of the map's blocks */
  Jumps edges;    /* between those */
  Map call_by_ends, edge_by_ends;
} Activity;

/* It is of the first binary. The caller frees the arena. */
void activity_start(Activity *activity, const Binaries *binaries);

/* Without this, the activity is by function only. */
bool activity_read_block_map(Activity *activity, Error *error);

typedef VEC(const char *) RecordingPaths;

/* Recordings of the program's start (`startup`) say only what ran first. Their counts are not those
 * of a typical run.
 */
bool activity_measure(Activity *activity, Profgen *profgen, const RecordingPaths *startup,
                      const RecordingPaths *recordings, bool needs_branches, Error *error);

#endif
