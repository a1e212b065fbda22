/* Some versions of perf print the frames of a call stack as file offsets, and llvm-profgen takes
 * those for addresses. They are the same in a file that is placed at 0, so the main binary is. But
 * llvm-profgen cannot parse a mapping that starts at 0. If the code starts in the file's first
 * page, the frames are marked as the kernel's instead, which perf prints as they are. */
#include "tools/profgen/readers/perf_writer.h"

#include "support/count.h"
#include "tools/profgen/readers/own_machine.h"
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
  SEGMENT_SHIFT = 34,
  MOST_MAPPINGS = 1 << 20,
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
  const uint64_t features[4] = {1 << FEATURE_BUILD_ID | 1 << FEATURE_MACHINE};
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

bool perf_writer_start(PerfWriter *writer, const char *path, const CodeMap *map, Error *error) {
  memset(writer, 0, sizeof *writer);
  writer->map = map;
  writer->buffer.arena = &writer->arena;
  if (!file_create(&writer->file, path, error))
    return false;
  write_header(&writer->buffer, 0);
  return true;
}

static bool is_main(const PerfWriter *writer, const KnownSegment *segment) {
  return writer->map->profgen->adopts_binaries ? segment->is_program : segment->file->binary == 1;
}

/* The address of the file's first byte. */
static uint64_t base_of(const PerfWriter *writer, const KnownSegment *segment) {
  uint64_t number =
      segment->size ? (uint64_t)(segment - writer->map->segments) : CHANNEL_SEGMENTS + 1;
  return is_main(writer, segment) && segment->offset >= PAGE ? 0 : number << SEGMENT_SHIFT;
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

/* The recorded program chose the path, and perf prints it as it is. */
static void write_path(Buffer *out, Str path) {
  for (size_t i = 0; i < path.length; i++)
    buffer_byte(out, (uint8_t)path.data[i] < ' ' || path.data[i] == '\x7f' ? '?' : path.data[i]);
  buffer_byte(out, '\0');
}

static void write_mapping(PerfWriter *writer, const KnownSegment *segment, uint32_t pid) {
  Buffer *out = &writer->buffer;
  uint64_t offset = segment->offset / PAGE * PAGE;
  size_t start = begin_record(writer, PERF_RECORD_MMAP2, PERF_RECORD_MISC_USER);
  const uint64_t fields[] = {(uint64_t)pid << 32 | pid,
                             base_of(writer, segment) + offset,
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

static void ensure_mapped(PerfWriter *writer, uint32_t pid, CodeAddress address,
                          const KnownSegment **last) {
  const KnownSegment *segment = code_map_segment(writer->map, address);
  if (segment == *last || !segment->size)
    return;
  *last = segment;
  uint64_t base = base_of(writer, segment);
  writer->is_used[segment - writer->map->segments] = true;
  writer->hides_frames |= is_main(writer, segment) && base;
  if (writer->mapped.count >= MOST_MAPPINGS) { /* each is written again when it is next needed */
    arena_free(&writer->mapped_arena);
    writer->mapped = (Map){0};
  }
  MapValue *mapped = map_slot(&writer->mapped_arena, &writer->mapped, key_extend(pid, base));
  if (mapped->pointer != segment)
    write_mapping(writer, segment, pid);
  mapped->pointer = (void *)segment;
}

static uint64_t offset_of(const KnownSegment *segment, CodeAddress address) {
  return segment->offset + (address - segment->first);
}

static void write_address(PerfWriter *writer, CodeAddress address) {
  const KnownSegment *segment = code_map_segment(writer->map, address);
  buffer_u64(&writer->buffer, base_of(writer, segment) + offset_of(segment, address));
}

/* Printed as an offset, another file's frame could pass for one of the file at 0. */
static void write_frame(PerfWriter *writer, uint32_t pid, CodeAddress address) {
  const KnownSegment *at_zero = map_pointer(&writer->mapped, key_extend(pid, 0));
  const KnownSegment *segment = code_map_segment(writer->map, address);
  bool is_ambiguous = at_zero && base_of(writer, segment) &&
                      offset_of(segment, address) - at_zero->offset < at_zero->size;
  write_address(writer, is_ambiguous ? 0 : address);
}

static void write_sample(PerfWriter *writer, const BurstHeader *header) {
  const TraceEntry *branches = writer->branches.items;
  uint32_t count = writer->branches.count,
           frame_count = (uint32_t)count_min(writer->frames.count, MOST_FRAMES);
  const KnownSegment *last = NULL;
  ensure_mapped(writer, header->pid, entry_from(branches[0]), &last);
  for (uint32_t i = 1; i <= frame_count; i++)
    ensure_mapped(writer, header->pid, writer->frames.items[writer->frames.count - i], &last);
  for (uint32_t i = 0; i < count; i++)
    ensure_mapped(writer, header->pid, entry_to(branches[i]), &last);

  /* Hardware samples at a branch, and so readers expect the leaf at the newest one's target. */
  Buffer *out = &writer->buffer;
  CodeAddress leaf = entry_to(branches[count - 1]);
  size_t start = begin_record(writer, PERF_RECORD_SAMPLE, PERF_RECORD_MISC_USER);
  write_address(writer, leaf);
  buffer_u64(out, (uint64_t)header->tid << 32 | header->pid);
  buffer_u64(out, writer->time += 1000);
  buffer_u64(out, count);
  buffer_u64(out, frame_count + 2);
  buffer_u64(out, (uint64_t)(writer->hides_frames ? PERF_CONTEXT_KERNEL : PERF_CONTEXT_USER));
  write_frame(writer, header->pid, leaf);
  for (uint32_t i = 1; i <= frame_count; i++)
    write_frame(writer, header->pid, writer->frames.items[writer->frames.count - i]);
  buffer_u64(out, count);
  for (uint32_t i = count; i-- > 0;) {
    write_address(writer, entry_from(branches[i]));
    write_address(writer, entry_to(branches[i]));
    buffer_u64(out, BRANCH_PREDICTED);
  }
  writer->data_bytes += end_record(writer, start);
  if (out->length >= FLUSH_BYTES) {
    writer->data_bytes += end_record(writer, begin_record(writer, RECORD_FINISHED_ROUND, 0));
    flush(writer);
  }
}

/* llvm-profgen drops a sample that ends with a call, so such branches are left for the next. */
static void end_sample(PerfWriter *writer, const BurstHeader *header, double copies) {
  enum { MOST_LEFT = 16 };
  const TraceEntry *branches = writer->branches.items;
  uint32_t count = writer->branches.count, left = 0;
  while (left + 1 < count && left < count_min(MOST_LEFT, writer->frames.count) &&
         entry_kind(branches[count - 1 - left]) >= ENTRY_CALL)
    left++;
  writer->branches.count -= left;
  writer->frames.count -= left;
  for (writer->owed += count ? copies : 0; writer->owed > 0; writer->owed--)
    write_sample(writer, header);
  writer->frames.count += left;
  writer->branches.count = 0;
  for (uint32_t i = count - left; i < count; i++)
    writer->branches.items[writer->branches.count++] = branches[i];
}

/* A retpoline returns to another address than it has pushed. */
static void follow_stack(PerfWriter *writer, TraceEntry entry) {
  unsigned kind = entry_kind(entry);
  if (kind == ENTRY_START)
    writer->frames.count = 0;
  else if (kind == ENTRY_RETURN && writer->frames.count)
    writer->frames.count--;
  else if (kind >= ENTRY_FRAME)
    vec_push(&writer->arena, &writer->frames, entry_return_address(entry));
}

void perf_writer_add(PerfWriter *writer, const BurstHeader *header,
                     const volatile TraceEntry *entries, uint32_t chosen, double copies) {
  writer->frames.count = 0;
  for (uint32_t i = 0; i < header->entry_count; i++) {
    TraceEntry entry = entries[i];
    unsigned kind = entry_kind(entry);
    bool is_chosen = chosen >> i / PERF_SAMPLE_BRANCHES & 1;
    if (kind == ENTRY_START && writer->branches.count)
      writer->branches.count--; /* that one has left the stack that its frames are of */
    if (kind == ENTRY_START || i % PERF_SAMPLE_BRANCHES == 0)
      end_sample(writer, header, copies);
    if (kind == ENTRY_START || !is_chosen)
      writer->branches.count = 0;
    follow_stack(writer, entry);
    if (kind != ENTRY_START && kind != ENTRY_FRAME && is_chosen)
      vec_push(&writer->arena, &writer->branches, entry);
  }
  end_sample(writer, header, copies);
  writer->branches.count = 0;
}

static void write_build_ids(PerfWriter *writer) {
  Buffer *out = &writer->buffer;
  for (size_t i = 0; i < COUNT_OF(writer->is_used); i++) {
    const SeenFile *file = writer->map->segments[i].file;
    if (!writer->is_used[i] || !build_id_is_known(file->build_id))
      continue;
    size_t start = begin_record(writer, 0, PERF_RECORD_MISC_USER);
    buffer_fixed(out, KERNEL_PID, 4); /* which here means the host, not a guest */
    buffer_append(out, (Str){(const char *)file->build_id.bytes, BUILD_ID_BYTES});
    buffer_fixed(out, 0, 4);
    write_path(out, file->path);
    end_record(writer, start);
  }
}

/* A table of their sections comes first. The ids, whose size is not known yet, come last. */
static void write_features(PerfWriter *writer) {
  enum { TABLE_BYTES = 32, NAME_BYTES = 12, MACHINE_BYTES = 4 + NAME_BYTES };
  static const char MACHINE[NAME_BYTES] = OWN_MACHINE_UNAME;
  Buffer *out = &writer->buffer;
  uint64_t contents = DATA_OFFSET + writer->data_bytes + TABLE_BYTES;
  size_t size_at = out->length + 8;
  write_section(out, contents + MACHINE_BYTES, 0);
  write_section(out, contents, MACHINE_BYTES);
  buffer_fixed(out, NAME_BYTES, 4);
  buffer_append(out, (Str){MACHINE, NAME_BYTES});
  size_t start = out->length;
  write_build_ids(writer);
  uint64_t size = htole64(out->length - start);
  memcpy(out->data + size_at, &size, sizeof size);
}

bool perf_writer_finish(PerfWriter *writer, bool keep, Error *error) {
  write_features(writer);
  flush(writer);
  if (!writer->failed && lseek(writer->file.descriptor, 0, SEEK_SET) < 0)
    writer->failed = !fail_errno(&writer->error, writer->file.path, "go back to the header");
  write_header(&writer->buffer, writer->data_bytes);
  flush(writer);
  arena_free(&writer->arena);
  arena_free(&writer->mapped_arena);
  if (keep && !writer->failed)
    return file_commit(&writer->file, error);
  file_abandon(&writer->file);
  return !keep || fail(error, "%s", writer->error.message);
}
