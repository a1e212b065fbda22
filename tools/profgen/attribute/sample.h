/* What the samples of perf's recordings are turned into. */
#ifndef AFDO_TOOLS_PROFGEN_ATTRIBUTE_SAMPLE_H
#define AFDO_TOOLS_PROFGEN_ATTRIBUTE_SAMPLE_H

#include "tools/profgen/binary/binaries.h"

typedef struct Branch {
  uint64_t from, to;
} Branch;

/* A thread at one moment, and the taken branches that led there. Between two of them, it ran
 * straight on. The addresses are Addresses, except where a reader says that they are raw. */
typedef struct Sample {
  uint64_t ip;
  uint64_t *frames; /* return addresses, innermost first; may be NULL if no stack was taken */
  Branch *branches; /* newest first */
  uint32_t frame_count, branch_count;
} Sample;

#endif
