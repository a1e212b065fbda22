/* What perf's recordings say, whether they are perf.data files or text. */
#ifndef AFDO_TOOLS_PROFGEN_READERS_EVENTS_H
#define AFDO_TOOLS_PROFGEN_READERS_EVENTS_H

#include "tools/profgen/attribute/sample.h"

/* The kernel's mappings are in every process. */
#define KERNEL_PID UINT32_MAX

/* Text need not say whose sample it is. */
#define UNKNOWN_PID (UINT32_MAX - 1)

/* Of code. */
typedef struct MapEvent {
  uint32_t pid;
  uint64_t start, length, offset;
  Str path;
  BuildId build_id;
} MapEvent;

/* A reader calls these in the order of time. The addresses of its samples are raw, and the callee
 * may overwrite them. */
typedef struct EventSink {
  void *self;
  void (*map)(void *self, const MapEvent *event);
  void (*fork)(void *self, uint32_t parent, uint32_t child);
  void (*exec)(void *self, uint32_t pid);
  void (*sample)(void *self, uint32_t pid, Sample *sample);
  void (*machine)(void *self, Str name); /* as `uname -m` has it; first, if the recording says */
} EventSink;

#endif
