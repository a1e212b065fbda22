/* Some versions of perf print the frames of a call stack as file offsets, and llvm-profgen takes
 * those for addresses. They are the same in a file that is placed at 0, so the main binary is. But
 * llvm-profgen cannot parse a mapping that starts at 0. If the code starts in the file's first
 * page, the frames are marked as the kernel's instead, which perf prints as they are. */
#include "tools/profgen/readers/perf_writer.h"

#include "support/count.h"
#include "tools/profgen/readers/perf_data.h"
#include "tools/profgen/readers/perf_records.h"

#include <linux/perf_event.h>
#include <sys/mman.h>
#include <unistd.h>

enum {
  HEADER_BYTES = 104,
  EVENT_BYTES = PERF_ATTR_SIZE_VER5 + 16,
  DATA_OFFSET = HEADER_BYTES + EVENT_BYTES,
  FLUSH_BYTES = 1 << 20,
  PAGE = 4096,
  BRANCH_PREDICTED = 2,
};

static void write_section(Buffer *out, uint64_t offset, uint64_t size) {
  buffer_u64(out, offset);
  buffer_u64(out, size);
}

static void write_header(Buffer *out, uint64_t data_bytes) {
  buffer_text(out, PERF_MAGIC);
  buffer_u64(out, HEADER_BYTES);
  buffer_u64(out, EVENT_BYTES);
  write_section(out, HEADER_BYTES, EVENT_BYTES);
  write_section(out, DATA_OFFSET, data_bytes);
  write_section(out, 0, 0); /* the names of events, which perf no longer reads */
  const uint64_t features[4] = {1 << FEATURE_BUILD_ID};
  for (size_t i = 0; i < COUNT_OF(features); i++)
    buffer_u64(out, features[i]);
  const struct perf_event_attr event = {
      .type = PERF_TYPE_SOFTWARE,
      .size = PERF_ATTR_SIZE_VER5,
      .config = PERF_COUNT_SW_CPU_CLOCK,
      .sample_period = 1,
      .sample_type = PERF_SAMPLE_IP | PERF_SAMPLE_TID | PERF_SAMPLE_TIME | PERF_SAMPLE_PERIOD |
                     PERF_SAMPLE_CALLCHAIN | PERF_SAMPLE_BRANCH_STACK,
      .exclude_kernel = 1,
      .mmap = 1,
      .mmap2 = 1,
      .branch_sample_type = PERF_SAMPLE_BRANCH_USER | PERF_SAMPLE_BRANCH_ANY,
  };
  buffer_append(out, (Str){(const char *)&event, PERF_ATTR_SIZE_VER5});
  write_section(out, 0, 0); /* its ids: it has none */
}

static void flush(PerfWriter *writer) {
  writer->failed =
      writer->failed || !file_write_descriptor(writer->file.descriptor, writer->file.path,
                                               buffer_contents(&writer->buffer), &writer->error);
  writer->buffer.length = 0;
}

bool perf_writer_start(PerfWriter *writer, const char *path, Error *error) {
  memset(writer, 0, sizeof *writer);
  writer->buffer.arena = &writer->arena;
  if (!file_create(&writer->file, path, error))
    return false;
  write_header(&writer->buffer, 0);
  return true;
}

void perf_writer_describe(PerfWriter *writer, uint32_t number, const SeenFile *file,
                          uint64_t offset, uint64_t size, bool is_main) {
  bool at_zero = is_main && offset >= PAGE;
  writer->hides_frames |= is_main && !at_zero;
  writer->segments[number] =
      (WrittenSegment){file, offset, size, at_zero ? 0 : (uint64_t)number << SEGMENT_SHIFT};
}

static size_t begin_record(PerfWriter *writer, uint32_t type, uint16_t misc) {
  size_t start = writer->buffer.length;
  buffer_fixed(&writer->buffer, type, 4);
  buffer_fixed(&writer->buffer, misc, 4);
  return start;
}

/* Pads the record, and returns its size. */
static uint16_t end_record(PerfWriter *writer, size_t start) {
  while ((writer->buffer.length - start) % 8)
    buffer_byte(&writer->buffer, '\0');
  uint16_t size = (uint16_t)(writer->buffer.length - start), stored = htole16(size);
  memcpy(writer->buffer.data + start + 6, &stored, sizeof stored);
  return size;
}

static void write_path(Buffer *out, Str path) {
  buffer_append(out, path);
  buffer_byte(out, '\0');
}

static void write_mapping(PerfWriter *writer, const WrittenSegment *segment, uint32_t pid) {
  Buffer *out = &writer->buffer;
  uint64_t offset = segment->offset / PAGE * PAGE;
  size_t start = begin_record(writer, PERF_RECORD_MMAP2, PERF_RECORD_MISC_USER);
  const uint64_t fields[] = {(uint64_t)pid << 32 | pid,
                             segment->base + offset,
                             (segment->offset + segment->size - offset + PAGE - 1) / PAGE * PAGE,
                             offset,
                             0, /* the device, the inode and its generation */
                             0,
                             0,
                             (uint64_t)MAP_PRIVATE << 32 | PROT_READ | PROT_EXEC};
  for (size_t i = 0; i < COUNT_OF(fields); i++)
    buffer_u64(out, fields[i]);
  write_path(out, segment->file->path);
  writer->data_bytes += end_record(writer, start);
}

static const WrittenSegment *segment_of(const PerfWriter *writer, uint64_t address) {
  return &writer->segments[count_min(address >> SEGMENT_SHIFT, CHANNEL_SEGMENTS + 1)];
}

static void ensure_mapped(PerfWriter *writer, uint32_t pid, uint64_t address,
                          const WrittenSegment **last) {
  const WrittenSegment *segment = segment_of(writer, address);
  if (segment == *last || !segment->size)
    return;
  *last = segment;
  MapValue *mapped = map_slot(&writer->arena, &writer->mapped, key_extend(pid, segment->base));
  if (mapped->pointer != segment)
    write_mapping(writer, segment, pid);
  mapped->pointer = (void *)segment;
}

static void write_address(PerfWriter *writer, uint64_t address) {
  buffer_u64(&writer->buffer, segment_of(writer, address)->base + address_offset(address));
}

/* Printed as an offset, another file's frame could pass for one of the file at 0. */
static void write_frame(PerfWriter *writer, uint32_t pid, uint64_t address) {
  const WrittenSegment *at_zero = map_pointer(&writer->mapped, key_extend(pid, 0));
  uint64_t offset = address_offset(address);
  bool is_ambiguous =
      at_zero && segment_of(writer, address)->base && offset - at_zero->offset < at_zero->size;
  write_address(writer, is_ambiguous ? ADDRESS_ELSEWHERE : address);
}

void perf_writer_add(PerfWriter *writer, const ChannelSlot *slot) {
  if (!slot->branch_count)
    return;
  const WrittenSegment *last = NULL;
  ensure_mapped(writer, slot->pid, slot->start, &last);
  for (uint32_t i = 0; i < slot->frame_count; i++)
    ensure_mapped(writer, slot->pid, slot->frames[i], &last);
  for (uint32_t i = 0; i < slot->branch_count; i++)
    ensure_mapped(writer, slot->pid, slot->branches[i].to, &last);

  /* Hardware samples at a branch, and so readers expect the leaf at the newest one's target. */
  Buffer *out = &writer->buffer;
  uint64_t leaf = slot->branches[slot->branch_count - 1].to;
  size_t start = begin_record(writer, PERF_RECORD_SAMPLE, PERF_RECORD_MISC_USER);
  write_address(writer, leaf);
  buffer_u64(out, (uint64_t)slot->tid << 32 | slot->pid);
  buffer_u64(out, writer->time += 1000);
  buffer_u64(out, slot->branch_count);
  buffer_u64(out, slot->frame_count + 2);
  buffer_u64(out, (uint64_t)(writer->hides_frames ? PERF_CONTEXT_KERNEL : PERF_CONTEXT_USER));
  write_frame(writer, slot->pid, leaf);
  for (uint32_t i = 0; i < slot->frame_count; i++)
    write_frame(writer, slot->pid, slot->frames[i]);
  buffer_u64(out, slot->branch_count);
  for (uint32_t i = slot->branch_count; i-- > 0;) {
    write_address(writer, slot->branches[i].from);
    write_address(writer, slot->branches[i].to);
    buffer_u64(out, BRANCH_PREDICTED);
  }
  writer->data_bytes += end_record(writer, start);
  if (out->length >= FLUSH_BYTES) {
    writer->data_bytes += end_record(writer, begin_record(writer, RECORD_FINISHED_ROUND, 0));
    flush(writer);
  }
}

static void write_build_ids(PerfWriter *writer) {
  Buffer *out = &writer->buffer;
  buffer_u64(out, DATA_OFFSET + writer->data_bytes + 16);
  size_t size_at = out->length;
  buffer_u64(out, 0);
  for (size_t i = 0; i < COUNT_OF(writer->segments); i++) {
    const SeenFile *file = writer->segments[i].file;
    if (!file || !build_id_is_known(file->build_id))
      continue;
    size_t start = begin_record(writer, 0, PERF_RECORD_MISC_USER);
    buffer_fixed(out, KERNEL_PID, 4); /* which here means the host, not a guest */
    buffer_append(out, (Str){(const char *)file->build_id.bytes, BUILD_ID_BYTES});
    buffer_fixed(out, 0, 4);
    write_path(out, file->path);
    end_record(writer, start);
  }
  uint64_t size = htole64(out->length - size_at - 8);
  memcpy(out->data + size_at, &size, sizeof size);
}

bool perf_writer_finish(PerfWriter *writer, bool keep, Error *error) {
  write_build_ids(writer);
  flush(writer);
  if (!writer->failed && lseek(writer->file.descriptor, 0, SEEK_SET) < 0)
    writer->failed = !fail_errno(&writer->error, writer->file.path, "go back to the header");
  write_header(&writer->buffer, writer->data_bytes);
  flush(writer);
  arena_free(&writer->arena);
  if (keep && !writer->failed)
    return file_commit(&writer->file, error);
  file_abandon(&writer->file);
  return !keep || fail(error, "%s", writer->error.message);
}
