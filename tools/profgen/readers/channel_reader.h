/* Takes bursts from our own sampler while the program runs. */
#ifndef AFDO_TOOLS_PROFGEN_READERS_CHANNEL_READER_H
#define AFDO_TOOLS_PROFGEN_READERS_CHANNEL_READER_H

#include "tools/profgen/readers/burst_weight.h"
#include "tools/profgen/readers/perf_writer.h"
#include "tools/profgen/readers/size_notes.h"

typedef struct BurstTotals {
  uint64_t bursts, branches;
  uint64_t matched; /* the bursts, or for a thinned recording the samples, in the binaries */
  uint64_t stands_for_ns, cost_ns;
  double executions; /* the branches times their weights, those kept raw too */
} BurstTotals;

/* Start one zeroed but for its first four fields, and then with channel_reader_start(). */
typedef struct ChannelReader {
  Channel *channel;
  uint32_t slot_count;
  PerfWriter *copy;  /* or NULL */
  uint32_t thinning; /* if not 0, only one sample in so many is kept, at random */

  bool is_exact;
  BurstTotals totals;
  unsigned short random[3]; /* erand48's first number is then near 0, so the first is kept */
  Scales scales;
  double copied_weight; /* of each sample in the perf.data file */
  CodeMap map;
  Tally tally, raw_tally;
  double executions; /* of the totals, those in the binaries */
  bool has_segment[CHANNEL_SEGMENTS];
  struct {
    uint64_t state, since_ns;
  } slots[MOST_SLOTS];
  TraceEntry entries[SLOT_ENTRIES];
  SizedCalls sized_calls; /* of the burst at hand */
} ChannelReader;

void channel_reader_start(ChannelReader *reader, Profgen *profgen, bool is_exact);

/* Looks at the files that the samplers have named since the last time, and may load them. */
void channel_reader_meet_files(ChannelReader *reader);

/* Takes the bursts that are ready, and those whose threads have left them for long. `now_ns` is
 * from any steady clock. Returns how many they were. */
uint32_t channel_reader_drain(ChannelReader *reader, uint64_t now_ns);

/* Takes every burst, finished or not, and adds all that was read to the profile in the making,
 * which several readers may share. */
void channel_reader_finish(ChannelReader *reader);

#endif
