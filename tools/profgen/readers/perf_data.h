/* Linux perf's own format, written to a file or to a pipe, compressed or not. */
#ifndef AFDO_TOOLS_PROFGEN_READERS_PERF_DATA_H
#define AFDO_TOOLS_PROFGEN_READERS_PERF_DATA_H

#include "tools/profgen/readers/events.h"
#include "tools/profgen/readers/stream.h"

#define PERF_MAGIC "PERFILE2"

/* What was wrong with a recording that could still be used. */
typedef struct Damage {
  bool is_cut, lacks_build_ids;
  uint64_t cut_at; /* a byte, or for text a line */
  uint64_t bad_records;
} Damage;

bool perf_data_read(Stream *stream, EventSink sink, Damage *damage, Error *error);

#endif
