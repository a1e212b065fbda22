/* Writes our sampler's samples as a perf.data file, like one from hardware with long branch stacks.
 *
 * The addresses in it are not those that the program had: each file has a fixed place. */
#ifndef AFDO_TOOLS_PROFGEN_READERS_PERF_WRITER_H
#define AFDO_TOOLS_PROFGEN_READERS_PERF_WRITER_H

#include "support/buffer.h"
#include "support/file.h"
#include "tools/profgen/readers/code_map.h"

/* A sample has about this many, and so fits one record. */
enum { PERF_SAMPLE_BRANCHES = 2048 };

typedef struct PerfWriter {
  const CodeMap *map;
  OutputFile file;
  Arena arena, mapped_arena;
  Buffer buffer;
  uint64_t data_bytes, time;
  Map mapped; /* by process and base: the segment whose mapping was last written there */
  bool is_used[CHANNEL_SEGMENTS + 1];
  VEC(CodeAddress) frames; /* of the trace at hand, the outermost first */
  VEC(TraceEntry) branches;
  bool hides_frames; /* they are marked as the kernel's; perf_writer.c says why */
  double owed;       /* what rounding has left of the copies */
  bool failed;
  Error error;
} PerfWriter;

/* On success the caller finishes the file, which also reports any failure to write on the way. */
bool perf_writer_start(PerfWriter *writer, const char *path, const CodeMap *map, Error *error);
bool perf_writer_finish(PerfWriter *writer, bool keep, Error *error);

/* Cuts a burst into samples of PERF_SAMPLE_BRANCHES entries, and writes those whose bits are set in
 * `chosen`, each so many times on average. */
void perf_writer_add(PerfWriter *writer, const BurstHeader *header,
                     const volatile TraceEntry *entries, uint32_t chosen, double copies);

#endif
