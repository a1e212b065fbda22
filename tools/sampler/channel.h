/* The memory that `afdo record` shares with the samplers in all the processes that it records.
 *
 * A burst is safe once it is here, so a program that crashes loses none. The size is fixed. Bursts
 * stand alone: their addresses are the same in every process. So fork, exec and dlopen need no
 * records.
 *
 * This is not a stored format. The two sides check that they have the same version of it. */
#ifndef AFDO_TOOLS_SAMPLER_CHANNEL_H
#define AFDO_TOOLS_SAMPLER_CHANNEL_H

#include <stdatomic.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* Holds the path of the channel. It does not start with AFDO_, which the plugin would take for an
 * option if the recorded program were a compiler. */
#define CHANNEL_VARIABLE "_AFDO_CHANNEL"

/* A sampler that sleeps looks for an *invitation*: a channel in one of these folders, whose name is
 * this and the id of its process. It must belong to the process's user, and be closed to all
 * others. If that name is taken, a *long name* adds "-" and the inode of the process's PID
 * namespace. The names and the first three fields of a Channel are the same in every version. */
#define INVITATION_FOLDERS "/dev/shm", "/tmp"
#define INVITATION_PREFIX "afdo-window-"
#define CHANNEL_MAGIC 0x6e6168636f646661 /* "afdochan" */

enum {
  CHANNEL_VERSION = 3,
  CHANNEL_BIRTHS = 4096,
  CHANNEL_SEGMENTS = 4096,
  CHANNEL_PATH_BYTES = 512 * 1024,
  MOST_SLOTS = 512,
  SLOT_ENTRIES = 32768 - 8,
  /* With this many, a sample fits one perf.data record, and perf shows all its frames. */
  MOST_FRAMES = 126,
};

/* --- Traces --- */

/* Each segment of code is given whole granules of these. 0 is all code in no segment. */
typedef uint32_t CodeAddress;

enum {
  CODE_ADDRESS_BITS = 30,
  CODE_ADDRESS_MASK = (1 << CODE_ADDRESS_BITS) - 1,
  GRANULE_BITS = 16,
  GRANULES = 1 << (CODE_ADDRESS_BITS - GRANULE_BITS),
};

/* A trace is a list of the branches that a thread took, which ran straight on between them. */
typedef enum EntryKind {
  ENTRY_JUMP,
  ENTRY_RETURN,
  ENTRY_START, /* the thread is at `to`, with a stack that the entries so far do not tell */
  ENTRY_FRAME, /* a return address of that stack, in `from`; the outermost comes first */
  ENTRY_CALL,  /* plus the length of the call, less SHORTEST_CALL */
  ENTRY_KINDS = 16,
} EntryKind;

enum { SHORTEST_CALL = 2, LONGEST_LOGGED_CALL = SHORTEST_CALL + ENTRY_KINDS - ENTRY_CALL - 1 };

/* Each word has an address, and above it half of the kind. */
typedef struct TraceEntry {
  uint32_t from, to;
} TraceEntry;

static inline TraceEntry entry_make(unsigned kind, CodeAddress from, CodeAddress to) {
  return (TraceEntry){from | (kind & 3) << CODE_ADDRESS_BITS, to | kind >> 2 << CODE_ADDRESS_BITS};
}

static inline unsigned entry_kind(TraceEntry entry) {
  return entry.from >> CODE_ADDRESS_BITS | entry.to >> CODE_ADDRESS_BITS << 2;
}

static inline CodeAddress entry_from(TraceEntry entry) {
  return entry.from & CODE_ADDRESS_MASK;
}

static inline CodeAddress entry_to(TraceEntry entry) {
  return entry.to & CODE_ADDRESS_MASK;
}

/* Of a call or a frame. */
static inline CodeAddress entry_return_address(TraceEntry entry) {
  unsigned kind = entry_kind(entry);
  unsigned length = kind == ENTRY_FRAME ? 0 : kind - ENTRY_CALL + SHORTEST_CALL;
  return (entry_from(entry) + length) & CODE_ADDRESS_MASK;
}

/* --- Bursts --- */

/* The size of a burst is in these parts of a whole one. */
enum { WHOLE_BURST = 1000 };

/* What the recorder needs to weigh a burst. */
typedef struct BurstFacts {
  uint64_t stands_for_ns;  /* of user time, if the timer started it */
  uint32_t odds;           /* otherwise: one new thread in so many starts with a burst */
  uint32_t run_ns, own_ns; /* that it spent in the copies, and in the sampler's own code */
  uint32_t dispatches, translations, system_calls;
  /* If the thread ended first, the size that the burst had reached. */
  uint16_t cut_short_at;
  bool was_stopped; /* by code that cannot be followed */
} BurstFacts;

typedef struct BurstHeader {
  BurstFacts facts;
  uint32_t pid, tid;
  uint32_t entry_count;
  CodeAddress end; /* the trace goes up to here; 0 if that is not known */
  uint32_t size_count;
} BurstHeader;

/* The size that was given to memcpy or its like. */
typedef struct SizeNote {
  uint16_t entry; /* the branch that led into the function */
  uint8_t size;   /* UINT8_MAX stands for any larger one too */
} SizeNote;

/* A burst notes its first few sizes. An exact recording notes all, and a slot ends when it is full.
 */
enum { SAMPLED_SIZES = 64, SLOT_SIZES = 1024 };

typedef struct ChannelSlot {
  BurstHeader header;
  TraceEntry entries[SLOT_ENTRIES];
  SizeNote sizes[SLOT_SIZES];
} ChannelSlot;

/* A slot's state is 0 while it is free, and otherwise one of these plus the number of its burst
 * times SLOT_PHASES. The recorder may take a slot from a thread that waits in a system call. */
typedef enum SlotPhase { SLOT_FILLING = 1, SLOT_WAITING, SLOT_READY, SLOT_PHASES } SlotPhase;

/* --- The channel --- */

/* An executable segment of an ELF file. */
typedef struct ChannelSegment {
  _Atomic bool ready;
  bool is_program; /* not a library */
  uint8_t build_id_length, build_id[32];
  CodeAddress first;
  uint32_t size, path; /* the second is an index in Channel.paths */
  uint64_t offset;     /* in the file */
} ChannelSegment;

typedef enum SamplerProblem {
  PROBLEM_NONE,
  PROBLEM_NO_XSAVE,
  PROBLEM_SHADOW_STACK,
  PROBLEM_SANITIZER,
  PROBLEM_NO_TIMER,
  PROBLEM_NO_MEMORY,
  PROBLEM_NO_WRITABLE_CODE,
  PROBLEM_FOREIGN_HANDLER,
  PROBLEM_TOO_MUCH_CODE,
  PROBLEM_COUNT,
} SamplerProblem;

typedef struct Channel {
  uint64_t magic;
  uint32_t version;
  _Atomic uint32_t other_version; /* of a sampler that had to turn the channel down */

  /* Set by the recorder. */
  int32_t recorder_pid;
  /* By the real-time clock, which all namespaces share. The recorder keeps moving this on, so if it
   * is killed or stopped, the samplers go back to sleep. With 0, they do so once its process is
   * gone. */
  _Atomic uint64_t expiry_ns;
  uint64_t
      pid_namespace;  /* the inode of the one whose process ids are meant; 0 if it is not known */
  bool exact;         /* each burst is followed at once by the next */
  bool outlasts_user; /* a process that changes its user may keep the channel */
  _Atomic bool closed;
  _Atomic uint32_t period_us;  /* of a thread's user time, between bursts */
  _Atomic uint32_t birth_odds; /* see BurstFacts */

  /* Set by the samplers. */
  _Atomic uint32_t process_count, problem;
  _Atomic uint64_t cpu_ns;  /* of the threads, up to their last bursts */
  _Atomic uint64_t lost_ns; /* user time for which no burst could be made */
  _Atomic uint64_t gaps;    /* times that an exact recording had to let code run unseen */
  _Atomic uint64_t burst_count, slot_states[MOST_SLOTS];
  /* Each new process leaves its id here, at that id modulo the size, and the recorder takes it
   * away. Once its parent has ended, nothing else shows whom it descends from. */
  _Atomic int32_t births[CHANNEL_BIRTHS];

  _Atomic uint32_t segment_count;
  _Atomic uint64_t granules, path_bytes; /* given out so far */
  ChannelSegment segments[CHANNEL_SEGMENTS];
  char paths[CHANNEL_PATH_BYTES];
  _Alignas(4096) ChannelSlot slots[]; /* as many as fit */
} Channel;

static inline size_t channel_bytes(uint32_t slot_count) {
  return sizeof(Channel) + slot_count * sizeof(ChannelSlot);
}

#endif
