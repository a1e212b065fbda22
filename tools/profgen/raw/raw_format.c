#include "tools/profgen/raw/raw_format.h"

#include "support/count.h"
#include "support/cursor.h"

#include <inttypes.h>
#include <limits.h>
#include <zlib.h>
#include <zstd.h>

enum {
  VERSION = 1,
  MAGIC_BYTES = sizeof RAW_MAGIC - 1,
  LENGTH_AT = MAGIC_BYTES + 4,
  PREAMBLE_BYTES = LENGTH_AT + 8,
  CHECKSUM_BYTES = 4,
  MOST_BODY_BYTES = 64 * RAW_FILE_STEPS,
  /* Level 9 saves 4% on PostgreSQL, and the recorder pays for it. */
  COMPRESSION_LEVEL = 3,
  IS_EXACT = 1,
  IS_PROGRAM = 1,
};

/* How a run of code ends. A branch into file n is WAY_TO_FILE + n - 1. */
enum { WAY_NONE, WAY_ELSEWHERE, WAY_FORWARD, WAY_BACK, WAY_TO_FILE };

static uint32_t checksum_of(Str file) {
  return (uint32_t)crc32_z(0, (const Bytef *)file.data, file.length - CHECKSUM_BYTES);
}

/* --- Writing --- */

typedef struct Encoder {
  Arena arena;
  Buffer body;
  uint32_t *numbers; /* in the file, of each RawFile by its own; 0 if it is left out */
} Encoder;

static int compare_runs(const Step *x, const Step *y) {
  if (x->end != y->end)
    return ORDER(x->end, y->end);
  if (x->start != y->start)
    return ORDER(x->start, y->start);
  return x->target != y->target ? ORDER(x->target, y->target) : ORDER(x->kind, y->kind);
}

static int compare_steps(const void *a, const void *b) {
  const Step *x = a, *y = b;
  int order = compare_runs(x, y);
  return order ? order : ORDER(x->stack, y->stack);
}

static void write_stacks(Encoder *encoder, const Steps *steps) {
  buffer_uleb(&encoder->body, steps->stacks.count);
  for (uint32_t i = 0; i < steps->stacks.count; i++) {
    Stack stack = steps->stacks.items[i];
    buffer_uleb(&encoder->body, stack.below ? i + 1 - stack.below : 0);
    buffer_uleb(&encoder->body, encoder->numbers[address_binary(stack.return_address)]);
    buffer_uleb(&encoder->body, raw_offset(stack.return_address));
  }
}

static void write_run(Encoder *encoder, const Step *step, uint64_t last_end) {
  Buffer *out = &encoder->body;
  uint32_t own = address_binary(step->end), other = address_binary(step->target);
  buffer_uleb(out, raw_offset(step->end) - last_end);
  bool has_start = address_binary(step->start) == own && step->start <= step->end;
  buffer_uleb(out, has_start ? step->end - step->start + 1 : 0);
  if (step->kind != STEP_BRANCH || !encoder->numbers[other]) {
    buffer_uleb(out, step->kind == STEP_BRANCH ? WAY_ELSEWHERE : WAY_NONE);
  } else if (other == own) {
    bool is_back = step->target < step->end;
    buffer_uleb(out, is_back ? WAY_BACK : WAY_FORWARD);
    buffer_uleb(out, is_back ? step->end - step->target : step->target - step->end);
  } else {
    buffer_uleb(out, WAY_TO_FILE + encoder->numbers[other] - 1);
    buffer_uleb(out, raw_offset(step->target));
  }
}

static void write_count(Buffer *out, uint64_t count, uint64_t quantum) {
  buffer_uleb(out, count_max(count_add(count, quantum / 2) / quantum, 1));
}

/* Writes the runs of the first step's file, and returns the step after them. */
static const Step *write_runs(Encoder *encoder, const Step *step, const Step *end,
                              uint64_t quantum) {
  Buffer *out = &encoder->body;
  uint32_t file = address_binary(step->end);
  for (uint64_t last_end = 0; step < end && address_binary(step->end) == file;) {
    const Step *next = step;
    while (next < end && !compare_runs(step, next))
      next++;
    buffer_uleb(out, (uint64_t)(next - step));
    write_run(encoder, step, last_end);
    last_end = raw_offset(step->end);
    for (uint32_t last_stack = 0; step < next; last_stack = step++->stack) {
      buffer_uleb(out, step->stack - last_stack);
      write_count(out, step->count, quantum);
    }
  }
  buffer_uleb(out, 0);
  return step;
}

static void write_value(Encoder *encoder, const Step *step, uint64_t quantum) {
  const uint64_t fields[] = {encoder->numbers[address_binary(step->end)], raw_offset(step->end),
                             step->start, step->target, step->stack};
  for (size_t i = 0; i < COUNT_OF(fields); i++)
    buffer_uleb(&encoder->body, fields[i]);
  write_count(&encoder->body, step->count, quantum);
}

static void write_body(Encoder *encoder, const Steps *steps, uint64_t quantum) {
  write_stacks(encoder, steps);
  VEC(Step) runs = {0}, values = {0};
  vec_reserve(&encoder->arena, &runs, steps->steps.count);
  for (uint32_t i = 0; i < steps->steps.count; i++) {
    Step step = steps->steps.items[i];
    if (step.kind != STEP_VALUE)
      vec_push(&encoder->arena, &runs, step);
    else if (encoder->numbers[address_binary(step.end)])
      vec_push(&encoder->arena, &values, step);
  }
  vec_sort(&runs, compare_steps);
  vec_sort(&values, compare_steps);
  for (const Step *step = runs.items; runs.count && step < runs.items + runs.count;)
    step = write_runs(encoder, step, runs.items + runs.count, quantum);
  for (uint32_t i = 0; i < values.count; i++)
    write_value(encoder, &values.items[i], quantum);
}

static void write_files(Encoder *encoder, const RawSamples *raw, Buffer *out) {
  uint32_t count = 0;
  for (uint32_t i = 0; i < raw->files.count; i++)
    encoder->numbers[i + 1] = raw->files.items[i].executions ? ++count : 0;
  buffer_uleb(out, count);
  for (uint32_t i = 0; i < raw->files.count; i++) {
    const RawFile *file = &raw->files.items[i];
    if (!file->executions)
      continue;
    buffer_append(out, (Str){(const char *)file->build_id.bytes, BUILD_ID_BYTES});
    buffer_uleb(out, file->machine);
    buffer_uleb(out, file->is_program ? IS_PROGRAM : 0);
    buffer_uleb(out, file->first_seen_ns);
    buffer_uleb(out, file->executions);
    buffer_append(out, file->path);
    buffer_byte(out, '\0');
  }
}

void raw_seal(Buffer *file) {
  uint32_t checksum = checksum_of(buffer_contents(file));
  file->length -= CHECKSUM_BYTES;
  buffer_fixed(file, checksum, CHECKSUM_BYTES);
}

void raw_encode(RawSamples *raw, uint64_t quantum, Buffer *out) {
  Encoder encoder = {.body.arena = &encoder.arena};
  encoder.numbers = NEW_ARRAY(&encoder.arena, uint32_t, raw->files.count + 1);
  raw_weigh_files(raw);
  buffer_text(out, RAW_MAGIC);
  buffer_fixed(out, VERSION, 4);
  buffer_u64(out, 0);
  const Quality *quality = &raw->quality;
  const uint64_t totals[] = {quality->is_exact ? IS_EXACT : 0,
                             raw->windows,
                             quality->cpu_ns,
                             quality->lost_ns,
                             quality->bursts,
                             quality->branches,
                             raw->executions,
                             quantum};
  for (size_t i = 0; i < COUNT_OF(totals); i++)
    buffer_uleb(out, totals[i]);
  write_files(&encoder, raw, out);
  write_body(&encoder, &raw->steps, quantum);
  buffer_uleb(out, encoder.body.length);
  size_t room = ZSTD_compressBound(encoder.body.length);
  size_t packed = ZSTD_compress(buffer_room(out, room), room, encoder.body.data,
                                encoder.body.length, COMPRESSION_LEVEL);
  if (ZSTD_isError(packed))
    out_of_memory();
  out->length += packed;
  buffer_fixed(out, 0, CHECKSUM_BYTES);
  uint64_t length = htole64(out->length);
  memcpy(out->data + LENGTH_AT, &length, sizeof length);
  raw_seal(out);
  arena_free(&encoder.arena);
}

/* --- The head --- */

static bool check_whole(Str bytes, Error *error) {
  if (!bytes.length)
    return fail(error, "the file is empty");
  if (memcmp(bytes.data, RAW_MAGIC, count_min(bytes.length, MAGIC_BYTES)) != 0)
    return fail(error, "this is not a file of 'afdo record --raw'");
  if (bytes.length < PREAMBLE_BYTES + CHECKSUM_BYTES)
    return fail(error, "the file is cut short: it has only %zu bytes", bytes.length);
  Cursor cursor = {bytes, MAGIC_BYTES, NULL};
  uint64_t version = cursor_fixed(&cursor, 4), length = cursor_u64(&cursor);
  if (length != bytes.length)
    return fail(error, "the file is %s: it has %zu bytes, and should have %" PRIu64,
                length > bytes.length ? "cut short" : "damaged", bytes.length, length);
  cursor_seek(&cursor, length - CHECKSUM_BYTES);
  if (cursor_fixed(&cursor, CHECKSUM_BYTES) != checksum_of(bytes))
    return fail(error, "the file is damaged: its checksum is wrong");
  return version == VERSION ||
         fail(error, "the file has version %" PRIu64 " of the raw format, and this afdo reads %d",
              version, VERSION);
}

static uint64_t number_up_to(Cursor *cursor, uint64_t most) {
  uint64_t number = cursor_uleb(cursor);
  if (number <= most)
    return number;
  cursor_fail(cursor, "a number is out of range");
  return 0;
}

static void read_file(Cursor *cursor, RawSamples *head) {
  Str id = cursor_bytes(cursor, BUILD_ID_BYTES);
  RawFile file = {.build_id = build_id_from_bytes(id.data, id.length)};
  file.machine = (uint32_t)number_up_to(cursor, UINT16_MAX);
  file.is_program = number_up_to(cursor, IS_PROGRAM);
  file.first_seen_ns = cursor_uleb(cursor);
  file.executions = cursor_uleb(cursor);
  file.path = cursor_string(cursor);
  uint32_t next = head->files.count + 1;
  if (file.path.length >= PATH_MAX)
    cursor_fail(cursor, "a path is too long");
  else if (!cursor->problem && raw_add_file(head, file) != next)
    cursor_fail(cursor, "a binary is listed twice");
}

bool raw_read_head(Str bytes, RawReading *reading, Error *error) {
  if (!check_whole(bytes, error))
    return false;
  Cursor cursor = {{bytes.data, bytes.length - CHECKSUM_BYTES}, PREAMBLE_BYTES, NULL};
  RawSamples *head = &reading->head;
  head->quality.is_exact = number_up_to(&cursor, IS_EXACT);
  uint64_t *totals[] = {&head->windows,        &head->quality.cpu_ns,   &head->quality.lost_ns,
                        &head->quality.bursts, &head->quality.branches, &head->executions,
                        &reading->quantum};
  for (size_t i = 0; i < COUNT_OF(totals); i++)
    *totals[i] = cursor_uleb(&cursor);
  if (!head->windows || !reading->quantum)
    cursor_fail(&cursor, "a number is out of range");
  for (uint64_t left = number_up_to(&cursor, RAW_MOST_FILES); left && !cursor.problem; left--)
    read_file(&cursor, head);
  reading->body_bytes = number_up_to(&cursor, MOST_BODY_BYTES);
  reading->packed = cursor_bytes(&cursor, cursor_left(&cursor));
  return !cursor.problem ||
         fail(error, "the file is damaged at byte %zu: %s", cursor.position, cursor.problem);
}

/* --- The body --- */

/* All in the file's own numbers. */
typedef struct Decoder {
  Arena arena;
  Cursor cursor;
  const RawReading *reading;
  VEC(Stack) stacks;
  VEC(Step) steps;
} Decoder;

#define MOST_OFFSET ((UINT64_C(1) << RAW_OFFSET_BITS) - 1)

static void read_stacks(Decoder *decoder) {
  Cursor *cursor = &decoder->cursor;
  uint64_t count = number_up_to(cursor, RAW_FILE_STEPS);
  for (uint32_t i = 0; i < count && !cursor->problem; i++) {
    uint32_t distance = (uint32_t)number_up_to(cursor, i);
    uint32_t file = (uint32_t)number_up_to(cursor, decoder->reading->head.files.count);
    Address address = raw_address(file, number_up_to(cursor, MOST_OFFSET));
    vec_push(&decoder->arena, &decoder->stacks,
             (Stack){address, distance ? i + 1 - distance : 0, 0});
  }
}

static Step read_run(Decoder *decoder, Address last_end) {
  Cursor *cursor = &decoder->cursor;
  Step step = {.end = last_end + number_up_to(cursor, MOST_OFFSET - raw_offset(last_end))};
  uint64_t offset = raw_offset(step.end), span = number_up_to(cursor, offset + 1);
  step.start = span ? step.end + 1 - span : 0;
  uint32_t way =
      (uint32_t)number_up_to(cursor, WAY_TO_FILE + decoder->reading->head.files.count - 1);
  step.kind = way == WAY_NONE ? STEP_RANGE : STEP_BRANCH;
  if (way == WAY_FORWARD)
    step.target = step.end + number_up_to(cursor, MOST_OFFSET - offset);
  else if (way == WAY_BACK)
    step.target = step.end - number_up_to(cursor, offset);
  else if (way >= WAY_TO_FILE)
    step.target = raw_address(way - WAY_TO_FILE + 1, number_up_to(cursor, MOST_OFFSET));
  return step;
}

static uint64_t read_count(Decoder *decoder) {
  uint64_t count = count_multiply(cursor_uleb(&decoder->cursor), decoder->reading->quantum);
  if (!count)
    cursor_fail(&decoder->cursor, "a count is zero");
  return count;
}

static void read_value(Decoder *decoder) {
  Cursor *cursor = &decoder->cursor;
  uint32_t file = (uint32_t)number_up_to(cursor, decoder->reading->head.files.count);
  Step step = {.end = raw_address(file, number_up_to(cursor, MOST_OFFSET)), .kind = STEP_VALUE};
  step.start = cursor_uleb32(cursor);
  step.target = cursor_uleb(cursor);
  step.stack = (uint32_t)number_up_to(cursor, decoder->stacks.count);
  step.count = read_count(decoder);
  if (!file || decoder->steps.count == RAW_FILE_STEPS)
    cursor_fail(cursor, "a number is out of range");
  vec_push(&decoder->arena, &decoder->steps, step);
}

static void read_runs(Decoder *decoder, uint32_t file) {
  Cursor *cursor = &decoder->cursor;
  Step step = {.end = raw_address(file, 0)};
  for (uint64_t count; (count = number_up_to(cursor, RAW_FILE_STEPS - decoder->steps.count));) {
    step = read_run(decoder, step.end);
    for (; count && !cursor->problem; count--) {
      step.stack += (uint32_t)number_up_to(cursor, decoder->stacks.count - step.stack);
      step.count = read_count(decoder);
      vec_push(&decoder->arena, &decoder->steps, step);
    }
  }
}

static bool read_body(Decoder *decoder, Error *error) {
  const RawReading *reading = decoder->reading;
  char *body = arena_grow(&decoder->arena, NULL, 0, reading->body_bytes + 1, 1);
  if (ZSTD_decompress(body, reading->body_bytes, reading->packed.data, reading->packed.length) !=
      reading->body_bytes)
    return fail(error, "the file is damaged: its samples cannot be decompressed");
  Cursor *cursor = &decoder->cursor;
  cursor->bytes = (Str){body, reading->body_bytes};
  vec_reserve(&decoder->arena, &decoder->steps, count_min(reading->body_bytes / 2, RAW_FILE_STEPS));
  read_stacks(decoder);
  for (uint32_t file = 1; file <= reading->head.files.count; file++)
    read_runs(decoder, file);
  while (cursor_left(cursor))
    read_value(decoder);
  return !cursor->problem || fail(error, "the file is damaged at byte %zu of its samples: %s",
                                  cursor->position, cursor->problem);
}

static Address renumbered(const uint32_t *numbers, Address address) {
  uint32_t number = numbers[address_binary(address)];
  return number ? raw_address(number, raw_offset(address)) : 0;
}

static void add_body(Decoder *decoder, const bool *wanted, RawSamples *sum) {
  const RawSamples *head = &decoder->reading->head;
  uint32_t *numbers = NEW_ARRAY(&decoder->arena, uint32_t, head->files.count + 1);
  for (uint32_t i = 0; i < head->files.count; i++)
    numbers[i + 1] = wanted[i] ? raw_add_file(sum, head->files.items[i]) : 0;
  uint32_t *stacks = NEW_ARRAY(&decoder->arena, uint32_t, decoder->stacks.count + 1);
  for (uint32_t i = 0; i < decoder->stacks.count; i++) {
    Stack stack = decoder->stacks.items[i];
    Address address = renumbered(numbers, stack.return_address);
    stacks[i + 1] = address ? steps_push(&sum->steps, stacks[stack.below], address) : 0;
  }
  uint32_t kept = 0;
  for (uint32_t i = 0; i < decoder->steps.count; i++) {
    Step step = decoder->steps.items[i];
    if (step.kind != STEP_VALUE) {
      step.start = renumbered(numbers, step.start);
      step.target = renumbered(numbers, step.target);
    }
    step.end = renumbered(numbers, step.end);
    step.stack = stacks[step.stack];
    decoder->steps.items[kept] = step;
    kept += decoder->steps.items[kept].end != 0;
  }
  steps_add_many(&sum->steps, decoder->steps.items, kept);
}

bool raw_read_into(const RawReading *reading, const bool *wanted, RawSamples *sum, Error *error) {
  Decoder decoder = {.reading = reading};
  bool read = read_body(&decoder, error);
  if (read) {
    add_body(&decoder, wanted, sum);
    raw_add_totals(sum, &reading->head);
  }
  arena_free(&decoder.arena);
  raw_bound_memory(sum);
  return read;
}
