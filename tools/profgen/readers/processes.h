/* Follows the mappings of a recording's processes, and hands its samples on with Addresses. */
#ifndef AFDO_TOOLS_PROFGEN_READERS_PROCESSES_H
#define AFDO_TOOLS_PROFGEN_READERS_PROCESSES_H

#include "tools/profgen/profgen.h"
#include "tools/profgen/readers/call_stacks.h"
#include "tools/profgen/readers/events.h"

/* Start one with its first three fields. */
typedef struct Processes {
  Profgen *profgen;
  /* Some versions of perf print a call stack's addresses as offsets in their files. */
  bool frames_may_be_offsets;
  /* A process that is left out until it calls exec, or 0. */
  uint32_t launcher;
  Arena arena;
  CallStacks stacks;
  Map by_pid;
  unsigned machine;     /* of the recording, as in an ELF file; 0 if it is not known */
  const Binary *misfit; /* was mapped, by its name, but is for another machine */
  bool has_mappings;
  uint64_t sample_count, matched_count;
} Processes;

EventSink processes_sink(Processes *processes);

/* After reading: a binary that is taken for the recorded one, but cannot have run on that
 * processor. Or NULL. */
const Binary *processes_misfit(const Processes *processes);

void processes_free(Processes *processes);

#endif
