/* What our own sampler gives: the channel, and raw files. Both go all the way to a profile, for the
 * program of test/fixtures. */
#include "support/count.h"
#include "support/cursor.h"
#include "test/fuzz/fuzz.h"
#include "tools/profgen/raw/raw_format.h"
#include "tools/profgen/readers/channel_reader.h"
#include "tools/profgen/readers/raw_reader.h"

#include <fcntl.h>

static void finish(Profgen *profgen) {
  Profile profile = {0};
  Error error;
  profgen_finish(profgen, &profile, &error);
  profile_free(&profile);
  profgen_free(profgen);
}

/* --- Raw files --- */

static bool read_raw(Str bytes, RawSamples *sum, Error *error) {
  RawReading reading = {0};
  bool read = raw_read_head(bytes, &reading, error);
  bool *wanted = NEW_ARRAY(&reading.head.arena, bool, reading.head.files.count);
  memset(wanted, true, reading.head.files.count);
  read = read && raw_read_into(&reading, wanted, sum, error);
  raw_free(&reading.head);
  return read;
}

static uint64_t total_of(const RawSamples *raw) {
  uint64_t total = 0;
  for (uint32_t i = 0; i < raw->steps.steps.count; i++)
    if (raw->steps.steps.items[i].kind != STEP_VALUE) /* dropped with a file that has no runs */
      total = count_add(total, raw->steps.steps.items[i].count);
  return total;
}

static void check_writing(RawSamples *raw) {
  enum { FEW_STEPS = 8 };
  RawSamples again = {0};
  Buffer file = {.arena = &raw->arena};
  Error error;
  raw_fold(raw, RAW_FILE_STEPS);
  raw_encode(raw, 1, &file);
  fuzz_require_success(read_raw(buffer_contents(&file), &again, &error), &error);
  fuzz_require(total_of(&again) == total_of(raw), "raw samples are read as they were written");
  raw_fold(&again, FEW_STEPS);
  fuzz_require(again.steps.steps.count + again.steps.stacks.count <= FEW_STEPS,
               "folding keeps to its limit");
  raw_free(&again);
}

/* No mutation would get past the length and the checksum. */
static Str mend(Arena *arena, Str input) {
  enum { LENGTH_AT = 12, SHORTEST = 24 };
  if (input.length < SHORTEST)
    return input;
  Buffer file = {.arena = arena};
  buffer_append(&file, input);
  memcpy(file.data + LENGTH_AT, &(uint64_t){htole64(file.length)}, sizeof(uint64_t));
  raw_seal(&file);
  return buffer_contents(&file);
}

void fuzz_raw(Str input) {
  RawSamples raw = {0};
  Error error;
  if (read_raw(input, &raw, &error) || read_raw(mend(&raw.arena, input), &raw, &error)) {
    check_writing(&raw);
    Profgen profgen;
    profgen_start(&profgen);
    fuzz_require_success(profgen_add_binary(&profgen, FUZZ_PROGRAM, NULL, &error), &error);
    raw_reader_take(&profgen, &raw, 1);
    finish(&profgen);
  }
  raw_free(&raw);
}

/* --- The channel --- */

enum { SLOTS = 2 };
enum { MODE_EXACT = 1, MODE_THIN = 2, MODE_RAW = 4, MODE_COPY = 8 };

/* No file that the input names is opened. */
static int open_program(void *self, Str path, BuildId id) {
  (void)self, (void)id;
  return open(str_starts_with(path, "p") ? FUZZ_PROGRAM : "", O_RDONLY | O_CLOEXEC);
}

/* A channel is mostly empty, so the input is a list of writes: a byte for the part, one for the
 * place in it, two for the length, and the bytes. With the part's top bit, the reader then runs. */
static void scribble(ChannelReader *reader, Cursor *input) {
  Channel *channel = reader->channel;
  const struct {
    void *start;
    size_t stride;
  } parts[] = {{channel, 1},
               {channel->slot_states, sizeof(uint64_t)},
               {&channel->segment_count, 1},
               {channel->segments, sizeof(ChannelSegment)},
               {channel->paths, 1},
               {channel->paths + CHANNEL_PATH_BYTES - UINT8_MAX, 1},
               {&channel->slots[0], sizeof(TraceEntry)},
               {&channel->slots[1], sizeof(TraceEntry)},
               {channel->slots[0].sizes, sizeof(SizeNote)}};
  for (uint64_t now_ns = 0; cursor_left(input);) {
    uint64_t part = cursor_fixed(input, 1), place = cursor_fixed(input, 1);
    uint64_t length = cursor_fixed(input, 2);
    Str bytes = cursor_bytes(input, count_min(length, cursor_left(input)));
    size_t index = (part & 0x7f) % COUNT_OF(parts);
    if (bytes.length)
      memcpy((char *)parts[index].start + place * parts[index].stride, bytes.data, bytes.length);
    if (part & 0x80)
      channel_reader_drain(reader, now_ns += 15000000000);
  }
}

void fuzz_channel(Str input) {
  Arena arena = {0};
  Cursor cursor = {.bytes = input};
  uint64_t mode = cursor_fixed(&cursor, 1);
  Profgen profgen;
  profgen_start(&profgen);
  profgen.adopts_binaries = true;
  profgen.is_raw = mode & MODE_RAW;
  profgen.open_file = open_program;
  ChannelReader *reader = NEW(&arena, ChannelReader);
  char *memory = arena_alloc(&arena, channel_bytes(SLOTS) + _Alignof(Channel), 1);
  reader->channel = (Channel *)(memory + -(uintptr_t)memory % _Alignof(Channel));
  reader->slot_count = SLOTS;
  reader->thinning = mode & MODE_THIN ? 2 : 0;
  reader->copy = mode & MODE_COPY ? NEW(&arena, PerfWriter) : NULL;
  channel_reader_start(reader, &profgen, mode & MODE_EXACT);
  Error error;
  fuzz_require_success(
      !reader->copy || perf_writer_start(reader->copy, "/dev/null", &reader->map, &error), &error);
  scribble(reader, &cursor);
  channel_reader_finish(reader);
  if (reader->copy)
    perf_writer_finish(reader->copy, false, &error);
  profgen.raw.windows = 1;
  check_writing(&profgen.raw);
  finish(&profgen);
  arena_free(&arena);
}
