/* Writes our sampler's samples as a perf.data file, like one from hardware with long branch stacks.
 *
 * The addresses in it are not those that the program had: each file has a fixed place. */
#ifndef AFDO_TOOLS_PROFGEN_READERS_PERF_WRITER_H
#define AFDO_TOOLS_PROFGEN_READERS_PERF_WRITER_H

#include "support/buffer.h"
#include "support/file.h"
#include "tools/profgen/binary/binaries.h"
#include "tools/sampler/channel.h"

typedef struct WrittenSegment {
  const SeenFile *file;
  uint64_t offset, size;
  uint64_t base; /* the address of the file's first byte */
} WrittenSegment;

typedef struct PerfWriter {
  OutputFile file;
  Arena arena;
  Buffer buffer;
  uint64_t data_bytes, time;
  Map mapped; /* by process and base: the segment whose mapping was last written there */
  WrittenSegment segments[CHANNEL_SEGMENTS + 2];
  bool hides_frames; /* they are marked as the kernel's; perf_writer.c says why */
  bool failed;
  Error error;
} PerfWriter;

/* On success the caller finishes the file, which also reports any failure to write on the way. */
bool perf_writer_start(PerfWriter *writer, const char *path, Error *error);
bool perf_writer_finish(PerfWriter *writer, bool keep, Error *error);

/* Each segment of the channel is described before a sample uses it. */
void perf_writer_describe(PerfWriter *writer, uint32_t number, const SeenFile *file,
                          uint64_t offset, uint64_t size, bool is_main);
void perf_writer_add(PerfWriter *writer, const ChannelSlot *slot);

#endif
