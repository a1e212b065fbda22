/* The records of a perf.data file: their layouts, and putting them in the order of time. */
#ifndef AFDO_TOOLS_PROFGEN_READERS_PERF_RECORDS_H
#define AFDO_TOOLS_PROFGEN_READERS_PERF_RECORDS_H

#include "support/buffer.h"
#include "support/cursor.h"
#include "tools/profgen/readers/events.h"

enum { RECORD_HEADER_BYTES = 8 };

/* The types that perf itself adds to the kernel's. */
enum {
  RECORD_ATTR = 64,
  RECORD_TRACING_DATA = 66,
  RECORD_BUILD_ID = 67,
  RECORD_FINISHED_ROUND = 68,
  RECORD_AUXTRACE = 71,
  RECORD_COMPRESSED = 81,
  RECORD_COMPRESSED2 = 83,
};

enum { FEATURE_BUILD_ID = 2, FEATURE_MACHINE = 6, MISC_BUILD_ID_SIZE = 1 << 15 };

typedef struct PerfRecord {
  uint32_t type;
  uint16_t misc;
  Str body;
} PerfRecord;

/* What an event's attributes say of its records. */
typedef struct EventLayout {
  uint64_t sample_type, read_format, branch_type;
  bool has_trailer; /* on records other than samples */
} EventLayout;

typedef struct Pending {
  uint64_t time;
  size_t offset; /* in the queue's bytes, which is also the order of arrival */
} Pending;

/* Start one as `(PerfRecords){.sink = …}`. */
typedef struct PerfRecords {
  EventSink sink;
  Arena arena;
  VEC(EventLayout) layouts;
  Map layout_by_id; /* index + 1 */
  Map build_ids;    /* by the hash of the path */
  Buffer queued, spare;
  VEC(Pending) pending;
  uint64_t latest_time, safe_time;
  VEC(uint64_t) frames;
  VEC(Branch) branches;
  uint64_t damaged_count;
  uint64_t lost_records, lost_samples; /* the sums of PERF_RECORD_LOST and of _LOST_SAMPLES */
  bool has_stack_copies;               /* from --call-graph dwarf */
} PerfRecords;

/* Returns false, and takes nothing, if `bytes` does not start with a whole record. */
bool perf_take_record(Str *bytes, PerfRecord *record);

/* `attributes` is a perf_event_attr of any size. `ids` is an array of 64-bit numbers. */
void perf_records_add_event(PerfRecords *records, Str attributes, Str ids);

/* `feature` is the contents of FEATURE_MACHINE. */
void perf_records_add_machine(PerfRecords *records, Str feature);

/* Records of unknown types are skipped, and damaged ones counted. */
void perf_records_add(PerfRecords *records, PerfRecord record);

/* Delivers what is still queued, and frees all. */
void perf_records_finish(PerfRecords *records);

#endif
