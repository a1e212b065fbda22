/* For each function that ran, the blocks that ran, in their best order. The compiler moves the
 * others to a cold piece. */
#ifndef AFDO_TOOLS_LAYOUT_CLUSTERS_H
#define AFDO_TOOLS_LAYOUT_CLUSTERS_H

#include "profile/formats/layout_file.h"
#include "tools/layout/activity.h"

typedef struct Cluster {
  uint32_t function;     /* in Binary.functions */
  Indexes ids;           /* of its blocks, the entry first */
  FunctionLayout layout; /* the same by keys; empty if the function has none */
  uint64_t bytes, cold_bytes;
} Cluster;

typedef struct Clusters {
  VEC(Cluster) all;
  uint32_t namesakes; /* functions left out, since a cluster file knows them only by name */
  /* Of the jumps that were counted, those that are taken branches: as recorded, and as ordered. */
  uint64_t taken_before, taken_after;
} Clusters;

Clusters clusters_make(Arena *arena, const Activity *activity);

#endif
