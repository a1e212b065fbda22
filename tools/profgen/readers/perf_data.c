/* The container: a header, the events' attributes, the records, and last the "features", of which
 * only the build ids and the processor matter here. In a pipe, all of those are records, and the
 * processor is not believed: perf inject puts its own there. */
#include "tools/profgen/readers/perf_data.h"

#include "support/count.h"
#include "tools/profgen/readers/perf_records.h"

#include <inttypes.h>
#include <zstd.h>

enum {
  PIPE_HEADER_BYTES = 16,
  FILE_HEADER_BYTES = 104,
  SECTION_BYTES = 16,
  MAX_TABLE_BYTES = 256 << 20,
};

typedef struct FileSection {
  uint64_t offset, size;
} FileSection;

typedef struct Reader {
  Stream *stream;
  PerfRecords records;
  Damage *damage;
  ZSTD_DStream *zstd;
  Buffer unpacked; /* a record may straddle two compressed ones */
} Reader;

static FileSection read_section(Cursor *cursor) {
  uint64_t offset = cursor_u64(cursor);
  return (FileSection){offset, cursor_u64(cursor)};
}

/* Empty unless all of it is in the file. */
static Str load(Reader *reader, FileSection section) {
  if (section.size > MAX_TABLE_BYTES ||
      count_add(section.offset, section.size) > reader->stream->size)
    return (Str){"", 0};
  stream_seek(reader->stream, section.offset);
  Str bytes = stream_take(reader->stream, section.size);
  return str_copy(&reader->records.arena, bytes);
}

/* The events' lists of ids do not overlap. If they did, a small file could take any amount of
 * memory. */
static bool read_events(Reader *reader, FileSection section, uint64_t entry_bytes) {
  Cursor table = {.bytes = load(reader, section)};
  uint64_t id_bytes = 0;
  while (entry_bytes > SECTION_BYTES && cursor_left(&table) >= entry_bytes) {
    Str attributes = cursor_bytes(&table, entry_bytes - SECTION_BYTES);
    Str ids = load(reader, read_section(&table));
    id_bytes += ids.length;
    if (id_bytes > reader->stream->size)
      return false;
    perf_records_add_event(&reader->records, attributes, ids);
  }
  return reader->records.layouts.count != 0;
}

static bool has_all_features(Reader *reader, uint64_t table, uint64_t features) {
  uint64_t count = (uint64_t)__builtin_popcountll(features);
  Cursor entries = {.bytes = load(reader, (FileSection){table, count * SECTION_BYTES})};
  bool all = table <= reader->stream->size;
  for (; count; count--) {
    FileSection section = read_section(&entries);
    all &= !entries.problem && count_add(section.offset, section.size) <= reader->stream->size;
  }
  return all;
}

/* Empty if the file lacks it. */
static Str load_feature(Reader *reader, uint64_t table, uint64_t features, unsigned feature) {
  if (!(features >> feature & 1))
    return (Str){"", 0};
  uint64_t earlier = (uint64_t)__builtin_popcountll(features & ((1 << feature) - 1));
  Cursor entry = {.bytes =
                      load(reader, (FileSection){table + earlier * SECTION_BYTES, SECTION_BYTES})};
  return load(reader, read_section(&entry));
}

static void read_features(Reader *reader, uint64_t table, uint64_t features) {
  perf_records_add_machine(&reader->records,
                           load_feature(reader, table, features, FEATURE_MACHINE));
  Str list = load_feature(reader, table, features, FEATURE_BUILD_ID);
  for (PerfRecord record; perf_take_record(&list, &record);) {
    record.type = RECORD_BUILD_ID;
    perf_records_add(&reader->records, record);
  }
}

static bool unpack(Reader *reader, PerfRecord record) {
  Cursor cursor = {.bytes = record.body};
  Str packed =
      record.type == RECORD_COMPRESSED2 ? cursor_bytes(&cursor, cursor_u64(&cursor)) : record.body;
  if (!reader->zstd)
    reader->zstd = ZSTD_createDStream();
  if (!reader->zstd)
    out_of_memory();
  Buffer *unpacked = &reader->unpacked;
  ZSTD_inBuffer in = {packed.data, packed.length, 0};
  for (bool more = true; more;) {
    ZSTD_outBuffer out = {buffer_room(unpacked, ZSTD_DStreamOutSize()), ZSTD_DStreamOutSize(), 0};
    if (ZSTD_isError(ZSTD_decompressStream(reader->zstd, &out, &in)))
      return false;
    more = in.pos < in.size || out.pos == out.size;
    unpacked->length += out.pos;
    Str rest = buffer_contents(unpacked);
    for (PerfRecord inner; perf_take_record(&rest, &inner);)
      perf_records_add(&reader->records, inner);
    if (rest.length > UINT16_MAX)
      return false;
    memmove(unpacked->data, rest.data, rest.length);
    unpacked->length = rest.length;
  }
  return !cursor.problem;
}

/* Two kinds of record are followed by data that their size does not count. */
static uint64_t bytes_after(PerfRecord record) {
  Cursor cursor = {.bytes = record.body};
  if (record.type == RECORD_AUXTRACE)
    return cursor_u64(&cursor);
  return record.type == RECORD_TRACING_DATA ? (cursor_fixed(&cursor, 4) + 7) / 8 * 8 : 0;
}

static bool read_record(Reader *reader) {
  Cursor header = {.bytes = stream_peek(reader->stream, RECORD_HEADER_BYTES)};
  Str bytes = stream_take(reader->stream, cursor_u64(&header) >> 48);
  PerfRecord record;
  if (!perf_take_record(&bytes, &record))
    return false;
  if (record.type == RECORD_COMPRESSED || record.type == RECORD_COMPRESSED2)
    return unpack(reader, record);
  perf_records_add(&reader->records, record);
  return stream_skip(reader->stream, bytes_after(record));
}

/* `end` is 0 for records that go on as far as the stream does. */
static void read_records(Reader *reader, uint64_t end) {
  Stream *stream = reader->stream;
  while (end ? stream->position < end : stream_peek(stream, 1).length != 0) {
    uint64_t start = stream->position;
    if (!read_record(reader)) {
      reader->damage->cut_at = start;
      reader->damage->is_cut = true;
      return;
    }
  }
}

static bool read_file(Reader *reader, Error *error) {
  Stream *stream = reader->stream;
  if (!stream_make_seekable(stream, error)) /* the build ids, at the end, are needed first */
    return false;
  Cursor header = {.bytes = load(reader, (FileSection){0, FILE_HEADER_BYTES})};
  cursor_seek(&header, PIPE_HEADER_BYTES);
  uint64_t entry_bytes = cursor_u64(&header);
  FileSection events = read_section(&header), data = read_section(&header);
  read_section(&header);
  uint64_t features = cursor_u64(&header);
  if (header.problem || !read_events(reader, events, entry_bytes))
    return fail(error,
                "%s: the file is cut short or damaged within its header, and holds no samples",
                stream->name);
  /* perf fills in the size last, so a killed one leaves none. */
  uint64_t end = data.size ? count_add(data.offset, data.size) : 0;
  reader->damage->is_cut = reader->damage->lacks_build_ids =
      !end || !has_all_features(reader, end, features);
  reader->damage->cut_at = stream->size;
  if (end)
    read_features(reader, end, features);
  stream_seek(stream, data.offset);
  read_records(reader, end);
  return true;
}

bool perf_data_read(Stream *stream, EventSink sink, Damage *damage, Error *error) {
  Reader reader = {.stream = stream, .records = {.sink = sink}, .damage = damage};
  reader.unpacked.arena = &reader.records.arena;
  Cursor header = {.bytes = stream_peek(stream, PIPE_HEADER_BYTES)};
  cursor_u64(&header);
  bool read = true;
  if (cursor_u64(&header) == PIPE_HEADER_BYTES) {
    stream_skip(stream, PIPE_HEADER_BYTES);
    read_records(&reader, 0);
  } else {
    read = read_file(&reader, error);
  }
  perf_records_finish(&reader.records);
  damage->bad_records = reader.records.damaged_count;
  /* From Linux 6.0, perf reports a full buffer in both ways. */
  damage->lost_samples = count_max(reader.records.lost_records, reader.records.lost_samples);
  damage->has_stack_copies = reader.records.has_stack_copies;
  ZSTD_freeDStream(reader.zstd);
  return read;
}
