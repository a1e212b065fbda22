/* Takes samples from our own sampler while the program runs. */
#ifndef AFDO_TOOLS_PROFGEN_READERS_CHANNEL_READER_H
#define AFDO_TOOLS_PROFGEN_READERS_CHANNEL_READER_H

#include "tools/profgen/profgen.h"
#include "tools/profgen/readers/perf_writer.h"

typedef struct KnownSegment {
  SeenFile *file; /* NULL until the segment is first met */
  uint64_t offset, size;
  Address first; /* of the byte at `offset`; 0 if it is not in a binary */
} KnownSegment;

/* Start one zeroed but for its first four fields. */
typedef struct ChannelReader {
  Channel *channel;
  Profgen *profgen;
  PerfWriter *copy;         /* or NULL */
  uint32_t thinning;        /* if not 0, only one sample in so many is kept, at random */
  unsigned short random[3]; /* erand48's first number is then near 0, so the first is kept */
  uint64_t burst_count;
  KnownSegment segments[CHANNEL_SEGMENTS + 2];
  ChannelSlot slot;
  Branch branches[SLOT_BRANCHES];
} ChannelReader;

/* Takes the samples that are ready. Returns how many they were. */
uint32_t channel_reader_drain(ChannelReader *reader);

/* Frees the slots of processes that died in a burst. */
void channel_reader_reclaim(Channel *channel);

#endif
