/* perf writes each CPU's buffer in turn, so a sample can come before the mapping that it needs.
 * Records wait in a queue until the end of the next round, when none can be older. */
#include "tools/profgen/readers/perf_records.h"

#include "support/count.h"
#include "tools/profgen/binary/binaries.h"

#include <linux/perf_event.h>
#include <stddef.h>
#include <sys/mman.h>

/* Old files have no rounds. */
enum { MAX_QUEUED_BYTES = 128 << 20 };

/* Marks "lost" samples that the user's own filter dropped. */
enum { MISC_FILTERED_BY_BPF = 1 << 15 };

bool perf_take_record(Str *bytes, PerfRecord *record) {
  Cursor cursor = {.bytes = *bytes};
  record->type = (uint32_t)cursor_fixed(&cursor, 4);
  record->misc = (uint16_t)cursor_fixed(&cursor, 2);
  record->body = cursor_bytes(&cursor, cursor_fixed(&cursor, 2) - RECORD_HEADER_BYTES);
  if (!cursor.problem)
    *bytes = (Str){bytes->data + cursor.position, bytes->length - cursor.position};
  return !cursor.problem;
}

/* 0 for a field that lies past the end, as in the attributes of an older kernel. */
static uint64_t word_at(Str bytes, size_t offset) {
  Cursor cursor = {.bytes = bytes};
  cursor_seek(&cursor, offset);
  return cursor_u64(&cursor);
}

void perf_records_add_event(PerfRecords *records, Str attributes, Str ids) {
  enum { FLAGS_OFFSET = 40, SAMPLE_ID_ALL = 1 << 18 };
  vec_push(&records->arena, &records->layouts,
           (EventLayout){word_at(attributes, offsetof(struct perf_event_attr, sample_type)),
                         word_at(attributes, offsetof(struct perf_event_attr, read_format)),
                         word_at(attributes, offsetof(struct perf_event_attr, branch_sample_type)),
                         word_at(attributes, FLAGS_OFFSET) & SAMPLE_ID_ALL});
  for (size_t offset = 0; offset + 8 <= ids.length; offset += 8)
    map_slot(&records->arena, &records->layout_by_id, word_at(ids, offset))->number =
        records->layouts.count;
}

/* The bytes that these fields take, each being one word. */
static size_t words(uint64_t present, uint64_t fields) {
  return 8 * (size_t)__builtin_popcountll(present & fields);
}

enum {
  BEFORE_TIME = PERF_SAMPLE_IDENTIFIER | PERF_SAMPLE_IP | PERF_SAMPLE_TID,
  BEFORE_ID = BEFORE_TIME | PERF_SAMPLE_TIME | PERF_SAMPLE_ADDR,
  BEFORE_READ =
      BEFORE_ID | PERF_SAMPLE_ID | PERF_SAMPLE_STREAM_ID | PERF_SAMPLE_CPU | PERF_SAMPLE_PERIOD,
  TRAILER_FROM_ID =
      PERF_SAMPLE_ID | PERF_SAMPLE_STREAM_ID | PERF_SAMPLE_CPU | PERF_SAMPLE_IDENTIFIER,
};

/* perf sees to it that every event has its id in the same place. */
static const EventLayout *layout_of(const PerfRecords *records, PerfRecord record) {
  const EventLayout *first = &records->layouts.items[0];
  uint64_t type = first->sample_type;
  if (records->layouts.count == 1 || !(type & (PERF_SAMPLE_IDENTIFIER | PERF_SAMPLE_ID)))
    return first;
  size_t offset = type & PERF_SAMPLE_IDENTIFIER ? 0 : words(type, BEFORE_ID);
  if (record.type != PERF_RECORD_SAMPLE)
    offset =
        record.body.length - (type & PERF_SAMPLE_IDENTIFIER ? 8 : words(type, TRAILER_FROM_ID));
  uint64_t index = map_number(&records->layout_by_id, word_at(record.body, offset));
  return index ? &records->layouts.items[index - 1] : first;
}

static uint64_t time_of(const PerfRecords *records, PerfRecord record) {
  const EventLayout *layout = layout_of(records, record);
  uint64_t type = layout->sample_type;
  if (!(type & PERF_SAMPLE_TIME) || (record.type != PERF_RECORD_SAMPLE && !layout->has_trailer))
    return records->latest_time;
  return word_at(record.body,
                 record.type == PERF_RECORD_SAMPLE
                     ? words(type, BEFORE_TIME)
                     : record.body.length - words(type, TRAILER_FROM_ID | PERF_SAMPLE_TIME));
}

static void skip_counters(Cursor *cursor, uint64_t format) {
  uint64_t counters = format & PERF_FORMAT_GROUP ? cursor_u64(cursor) : 1;
  cursor_bytes(cursor,
               words(format, PERF_FORMAT_TOTAL_TIME_ENABLED | PERF_FORMAT_TOTAL_TIME_RUNNING));
  cursor_bytes(cursor,
               count_multiply(counters, 8 + words(format, PERF_FORMAT_ID | PERF_FORMAT_LOST)));
}

/* Returns whether the sample has its call stack. */
static bool read_callchain(PerfRecords *records, Cursor *cursor, Sample *sample) {
  const uint64_t user_deferred = (uint64_t)-640; /* PERF_CONTEXT_USER_DEFERRED, of Linux 6.19 */
  bool has_leaf = false;
  for (uint64_t left = cursor_u64(cursor); left && !cursor->problem; left--) {
    uint64_t address = cursor_u64(cursor);
    if (address == user_deferred) {
      /* What follows is no address, but the key of a later record with the user's frames. */
      cursor_bytes(cursor, count_multiply(left - 1, 8));
      return false;
    }
    if (address >= (uint64_t)PERF_CONTEXT_MAX)
      continue; /* it marks where the kernel's or the user's frames start */
    if (has_leaf)
      vec_push(&records->arena, &records->frames, address);
    else
      sample->ip = address;
    has_leaf = true;
  }
  return has_leaf;
}

/* AMD's LbrExtV2 also records branches on a mispredicted path, which never retired. */
static bool was_taken(uint64_t flags) {
  enum { SPECULATION_SHIFT = 24, SPECULATION_MASK = 3, WRONG_PATH = 1 };
  return (flags >> SPECULATION_SHIFT & SPECULATION_MASK) != WRONG_PATH;
}

static void read_branches(PerfRecords *records, Cursor *cursor, uint64_t type) {
  /* A filtered stack, of calls alone for instance, does not give the ranges between branches. */
  const uint64_t filters = PERF_SAMPLE_BRANCH_ANY_CALL | PERF_SAMPLE_BRANCH_ANY_RETURN |
                           PERF_SAMPLE_BRANCH_IND_CALL | PERF_SAMPLE_BRANCH_COND |
                           PERF_SAMPLE_BRANCH_CALL_STACK | PERF_SAMPLE_BRANCH_IND_JUMP |
                           PERF_SAMPLE_BRANCH_CALL;
  if (type & filters && !(type & PERF_SAMPLE_BRANCH_ANY))
    return;
  uint64_t left = cursor_u64(cursor);
  if (type & PERF_SAMPLE_BRANCH_HW_INDEX)
    cursor_u64(cursor);
  for (; left && !cursor->problem; left--) {
    Branch branch = {.from = cursor_u64(cursor)};
    branch.to = cursor_u64(cursor);
    if (was_taken(cursor_u64(cursor)))
      vec_push(&records->arena, &records->branches, branch);
  }
}

static void deliver_sample(PerfRecords *records, Cursor *cursor, const EventLayout *layout) {
  uint64_t type = layout->sample_type;
  Sample sample = {0};
  cursor_bytes(cursor, words(type, PERF_SAMPLE_IDENTIFIER));
  sample.ip = type & PERF_SAMPLE_IP ? cursor_u64(cursor) : 0;
  uint32_t pid = type & PERF_SAMPLE_TID ? (uint32_t)cursor_u64(cursor) : UNKNOWN_PID;
  cursor_seek(cursor, words(type, BEFORE_READ));
  records->frames.count = records->branches.count = 0;
  if (type & PERF_SAMPLE_READ)
    skip_counters(cursor, layout->read_format);
  bool has_stack = type & PERF_SAMPLE_CALLCHAIN && read_callchain(records, cursor, &sample);
  records->has_stack_copies |= (type & PERF_SAMPLE_STACK_USER) != 0;
  if (type & PERF_SAMPLE_RAW)
    cursor_bytes(cursor, cursor_fixed(cursor, 4));
  if (type & PERF_SAMPLE_BRANCH_STACK)
    read_branches(records, cursor, layout->branch_type);
  uint64_t no_frames[1];
  sample.frames = records->frames.count ? records->frames.items : has_stack ? no_frames : NULL;
  sample.frame_count = records->frames.count;
  sample.branches = records->branches.items;
  sample.branch_count = records->branches.count;
  if (!cursor->problem)
    records->sink.sample(records->sink.self, pid, &sample);
}

/* The kernel's mapping has the name of a symbol after the name that its build id is listed under.
 */
static uint64_t path_key(Str path) {
  const char kernel[] = KERNEL_MAPPING;
  return name_hash(str_contains(path, kernel) || str_contains(path, "/vmlinux") ? str_from(kernel)
                                                                                : path);
}

static void deliver_mapping(PerfRecords *records, Cursor *cursor, PerfRecord record) {
  MapEvent event = {.pid = (uint32_t)cursor_u64(cursor)};
  event.start = cursor_u64(cursor);
  event.length = cursor_u64(cursor);
  event.offset = cursor_u64(cursor);
  bool is_code = !(record.misc & PERF_RECORD_MISC_MMAP_DATA);
  if (record.type == PERF_RECORD_MMAP2) {
    Str identity = cursor_bytes(cursor, 4 + BUILD_ID_BYTES);
    if (record.misc & PERF_RECORD_MISC_MMAP_BUILD_ID && identity.length)
      event.build_id = build_id_from_bytes(identity.data + 4, (uint8_t)identity.data[0]);
    cursor_u64(cursor); /* protection and flags */
  }
  event.path = cursor_string(cursor);
  const BuildId *listed = map_pointer(&records->build_ids, path_key(event.path));
  if (listed && !build_id_is_known(event.build_id))
    event.build_id = *listed;
  if (is_code && !cursor->problem)
    records->sink.map(records->sink.self, &event);
}

static void deliver(PerfRecords *records, PerfRecord record) {
  Cursor cursor = {.bytes = record.body};
  if (record.type == PERF_RECORD_SAMPLE) {
    deliver_sample(records, &cursor, layout_of(records, record));
  } else if (record.type == PERF_RECORD_FORK) {
    uint32_t child = (uint32_t)cursor_fixed(&cursor, 4);
    uint32_t parent = (uint32_t)cursor_fixed(&cursor, 4);
    if (!cursor.problem)
      records->sink.fork(records->sink.self, parent, child);
  } else if (record.type == PERF_RECORD_COMM) {
    uint32_t pid = (uint32_t)cursor_fixed(&cursor, 4);
    if (!cursor.problem)
      records->sink.exec(records->sink.self, pid);
  } else {
    deliver_mapping(records, &cursor, record);
  }
  records->damaged_count += cursor.problem != NULL;
}

static void enqueue(PerfRecords *records, PerfRecord record, uint64_t time) {
  records->queued.arena = records->spare.arena = &records->arena;
  vec_push(&records->arena, &records->pending, (Pending){time, records->queued.length});
  buffer_fixed(&records->queued, record.type, 4);
  buffer_fixed(&records->queued, record.misc, 2);
  buffer_fixed(&records->queued, RECORD_HEADER_BYTES + record.body.length, 2);
  buffer_append(&records->queued, record.body);
}

static int compare_pending(const void *a, const void *b) {
  const Pending *x = a, *y = b;
  return x->time != y->time ? ORDER(x->time, y->time) : ORDER(x->offset, y->offset);
}

/* Delivers the records up to `time`, and at least `least` of them. */
static void flush(PerfRecords *records, uint64_t time, uint32_t least) {
  vec_sort(&records->pending, compare_pending);
  Buffer old = records->queued;
  records->queued = records->spare;
  records->queued.length = 0;
  uint32_t count = records->pending.count;
  records->pending.count = 0; /* what stays is written back over the front */
  for (uint32_t i = 0; i < count; i++) {
    Pending pending = records->pending.items[i];
    PerfRecord record;
    perf_take_record(&(Str){old.data + pending.offset, old.length - pending.offset}, &record);
    if (pending.time <= time || i < least)
      deliver(records, record);
    else
      enqueue(records, record, pending.time);
  }
  records->spare = old;
}

static void add_build_id(PerfRecords *records, PerfRecord record) {
  Cursor cursor = {.bytes = record.body};
  cursor_bytes(&cursor, 4); /* a process id */
  Str id = cursor_bytes(&cursor, BUILD_ID_BYTES + 4), path = cursor_string(&cursor);
  if (cursor.problem)
    return;
  BuildId *copy = NEW(&records->arena, BuildId);
  *copy = build_id_from_bytes(id.data, record.misc & MISC_BUILD_ID_SIZE
                                           ? (uint8_t)id.data[BUILD_ID_BYTES]
                                           : BUILD_ID_BYTES);
  map_slot(&records->arena, &records->build_ids, path_key(path))->pointer = copy;
}

void perf_records_add_machine(PerfRecords *records, Str feature) {
  Cursor cursor = {.bytes = feature};
  cursor_bytes(&cursor, 4); /* the length, with padding */
  Str name = cursor_string(&cursor);
  if (!cursor.problem)
    records->sink.machine(records->sink.self, name);
}

static bool is_wanted(PerfRecord record) {
  /* A fork that perf made up for a running process is followed by that process's own mappings. */
  return record.type == PERF_RECORD_SAMPLE || record.type == PERF_RECORD_MMAP ||
         record.type == PERF_RECORD_MMAP2 ||
         (record.type == PERF_RECORD_FORK && !(record.misc & PERF_RECORD_MISC_FORK_EXEC)) ||
         (record.type == PERF_RECORD_COMM && record.misc & PERF_RECORD_MISC_COMM_EXEC);
}

/* A virtual machine's addresses and paths are its own, though its samples bear the id of the host's
 * process that runs it. */
static bool is_from_guest(PerfRecord record) {
  unsigned mode = record.misc & PERF_RECORD_MISC_CPUMODE_MASK;
  return (mode == PERF_RECORD_MISC_GUEST_KERNEL || mode == PERF_RECORD_MISC_GUEST_USER) &&
         (is_wanted(record) || record.type == RECORD_BUILD_ID);
}

void perf_records_add(PerfRecords *records, PerfRecord record) {
  if (is_from_guest(record))
    return;
  if (record.type == RECORD_ATTR) {
    Cursor cursor = {.bytes = record.body};
    Str attributes = cursor_bytes(&cursor, word_at(record.body, 0) >> 32);
    perf_records_add_event(records, attributes, cursor_bytes(&cursor, cursor_left(&cursor)));
  } else if (record.type == RECORD_BUILD_ID) {
    add_build_id(records, record);
  } else if (record.type == PERF_RECORD_LOST) {
    records->lost_records = count_add(records->lost_records, word_at(record.body, 8));
  } else if (record.type == PERF_RECORD_LOST_SAMPLES && !(record.misc & MISC_FILTERED_BY_BPF)) {
    records->lost_samples = count_add(records->lost_samples, word_at(record.body, 0));
  } else if (record.type == RECORD_FINISHED_ROUND) {
    flush(records, records->safe_time, 0);
    records->safe_time = records->latest_time;
  } else if (is_wanted(record) && !records->layouts.count) {
    records->damaged_count++;
  } else if (is_wanted(record)) {
    uint64_t time = time_of(records, record);
    if (time == UINT64_MAX) /* perf's mark for none */
      time = 0;
    records->latest_time = count_max(records->latest_time, time);
    enqueue(records, record, time);
    if (records->queued.length > MAX_QUEUED_BYTES)
      flush(records, 0, records->pending.count / 2 + 1);
  }
}

void perf_records_finish(PerfRecords *records) {
  flush(records, UINT64_MAX, 0);
  arena_free(&records->arena);
}
