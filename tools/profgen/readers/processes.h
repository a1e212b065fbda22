/* Follows the mappings of a recording's processes, and hands its samples on with Addresses. */
#ifndef AFDO_TOOLS_PROFGEN_READERS_PROCESSES_H
#define AFDO_TOOLS_PROFGEN_READERS_PROCESSES_H

#include "tools/profgen/profgen.h"
#include "tools/profgen/readers/events.h"

/* Start one with its first two fields, and free its arena. */
typedef struct Processes {
  Profgen *profgen;
  /* Some versions of perf print a call stack's addresses as offsets in their files. */
  bool frames_may_be_offsets;
  Arena arena;
  Map by_pid;
  bool has_mappings;
  uint64_t sample_count, matched_count;
} Processes;

EventSink processes_sink(Processes *processes);

#endif
