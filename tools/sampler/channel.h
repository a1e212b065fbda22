/* The memory that `afdo record` shares with the samplers in all the processes that it records.
 *
 * A sample is safe once it is here, so a program that crashes loses none. The size is fixed.
 * Samples stand alone: an address in them is a segment's number and a file offset, whatever the
 * process. So nothing has to be read in order, and fork, exec and dlopen need no records.
 *
 * This is not a stored format: both sides always come from one build. */
#ifndef AFDO_TOOLS_SAMPLER_CHANNEL_H
#define AFDO_TOOLS_SAMPLER_CHANNEL_H

#include <stdatomic.h>
#include <stdbool.h>
#include <stdint.h>

/* Holds the path of the channel. It does not start with AFDO_, which the plugin would take for an
 * option if the recorded program were a compiler. */
#define CHANNEL_VARIABLE "_AFDO_CHANNEL"

enum {
  CHANNEL_SLOTS = 1024,
  CHANNEL_SEGMENTS = 4096,
  /* With these, a sample fits one perf.data record, and perf shows all its frames. */
  SLOT_BRANCHES = 2048,
  SLOT_FRAMES = 126,
  SEGMENT_SHIFT = 34,
};

/* An executable segment of an ELF file. */
typedef struct ChannelSegment {
  _Atomic bool ready;
  bool is_program; /* not a library */
  uint8_t build_id_length, build_id[32];
  uint64_t offset, size; /* in the file */
  char path[4096];
} ChannelSegment;

/* Segments count from 1 in an address. Those of code in no file are all this one. */
#define ADDRESS_ELSEWHERE ((uint64_t)(CHANNEL_SEGMENTS + 1) << SEGMENT_SHIFT)

static inline uint64_t address_offset(uint64_t address) {
  return address & ~(UINT64_MAX << SEGMENT_SHIFT);
}

typedef struct ChannelBranch {
  uint64_t from, to;
} ChannelBranch;

/* A stretch of one thread's execution: from `start`, through the branches, up to but not including
 * `end`. The frames are the return addresses at `end`, innermost first. */
typedef struct ChannelSlot {
  uint32_t pid, tid;
  uint32_t branch_count, frame_count;
  bool starts_burst;
  uint64_t start, end;
  uint64_t frames[SLOT_FRAMES];
  ChannelBranch branches[SLOT_BRANCHES]; /* the taken ones, oldest first */
} ChannelSlot;

/* Any other state is the id of the process that is filling the slot. */
enum { SLOT_FREE = 0, SLOT_READY = -1 };

typedef enum SamplerProblem {
  PROBLEM_NONE,
  PROBLEM_NO_XSAVE,
  PROBLEM_SHADOW_STACK,
  PROBLEM_SANITIZER,
  PROBLEM_NO_TIMER,
  PROBLEM_NO_CODE_MEMORY,
} SamplerProblem;

typedef struct Channel {
  /* Set by the recorder. */
  uint64_t size; /* of this structure, as a check */
  int32_t recorder_pid;
  uint32_t period_us;      /* of a thread's CPU time, between bursts */
  uint32_t burst_branches; /* the length of a burst */
  bool exact;              /* each burst is followed at once by the next */
  _Atomic bool closed;

  /* Set by the samplers. */
  _Atomic uint32_t process_count, problem, segment_count;
  _Atomic uint64_t dropped; /* bursts that found no free slot */
  _Atomic uint64_t gaps;    /* times that an exact recording had to let code run unseen */

  _Atomic int32_t slot_states[CHANNEL_SLOTS];
  ChannelSegment segments[CHANNEL_SEGMENTS];
  ChannelSlot slots[CHANNEL_SLOTS];
} Channel;

#endif
