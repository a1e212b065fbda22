/* The recorded program can write anywhere in the channel, if only by a wild pointer. So nothing in
 * it is read twice, or used as an index unchecked. */
#include "tools/profgen/readers/channel_reader.h"

#include "profile/values.h"
#include "support/count.h"
#include "tools/profgen/readers/retpolines.h"

#include <limits.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

enum {
  SAMPLE_ENTRIES = PERF_SAMPLE_BRANCHES,
  /* Its tables take up to 200 bytes a step. */
  MOST_STEPS = 300000,
};

/* How long a slot may stay as it is: with a thread in a system call, and with one that has died. */
static const uint64_t LONGEST_WAIT_NS = 2000000000, LONGEST_FILLING_NS = 20000000000;

void channel_reader_start(ChannelReader *reader, Profgen *profgen, bool is_exact) {
  reader->is_exact = is_exact;
  code_map_start(&reader->map, profgen, &reader->tally, &reader->raw_tally);
}

/* A bool in the channel may hold any byte. */
static bool is_set(const volatile void *flag) {
  bool value = *(const volatile uint8_t *)flag;
  atomic_thread_fence(memory_order_acquire);
  return value;
}

void channel_reader_meet_files(ChannelReader *reader) {
  const Channel *channel = reader->channel;
  for (uint64_t i = 0, count = count_min(channel->segment_count, CHANNEL_SEGMENTS); i < count;
       i++) {
    if (reader->has_segment[i] || !is_set(&channel->segments[i].ready))
      continue;
    reader->has_segment[i] = true;
    ChannelSegment segment;
    memcpy(&segment, &channel->segments[i], sizeof segment);
    char path[PATH_MAX] = "";
    if (segment.path < CHANNEL_PATH_BYTES)
      memcpy(path, channel->paths + segment.path,
             count_min(sizeof path - 1, CHANNEL_PATH_BYTES - segment.path));
    BuildId id = build_id_from_bytes(segment.build_id,
                                     count_min(segment.build_id_length, sizeof segment.build_id));
    SeenFile *file = profgen_identify(reader->map.profgen, str_from(path), id);
    code_map_add(&reader->map, (KnownSegment){file, segment.first, segment.size, segment.offset,
                                              is_set(&segment.is_program), 0, 0});
  }
}

/* --- One burst --- */

typedef struct Trace {
  const volatile TraceEntry *entries;
  uint32_t count;
  const SizedCalls *calls; /* NULL once entries have been joined, which renumbers them */
} Trace;

static Trace shortened(Trace trace, const TraceEntry *entries, uint32_t count) {
  return (Trace){entries, count, count == trace.count ? trace.calls : NULL};
}

static bool is_of_interest(const Tally *tally, Trace trace, uint32_t stride) {
  for (uint32_t i = 0; i < trace.count; i += stride)
    if (tally->interests[entry_to(trace.entries[i]) >> GRANULE_BITS] != INTEREST_NONE)
      return true;
  return false;
}

static Trace without_thunks(ChannelReader *reader, Trace trace) {
  if (!reader->map.has_thunks)
    return trace;
  for (uint32_t i = 0; i < trace.count; i++)
    reader->entries[i] = trace.entries[i];
  return shortened(trace, reader->entries,
                   code_map_skip_thunks(&reader->map, reader->entries, trace.count));
}

static Trace without_retpolines(ChannelReader *reader, Trace trace) {
  if (!retpolines_may_be_in(trace.entries, trace.count))
    return trace;
  for (uint32_t i = 0; i < trace.count; i++)
    reader->entries[i] = trace.entries[i];
  return shortened(trace, reader->entries, retpolines_skip(reader->entries, trace.count));
}

/* Bit i says whether to keep the trace's sample i. */
static uint32_t choose_samples(ChannelReader *reader, Trace trace) {
  _Static_assert(SLOT_ENTRIES / SAMPLE_ENTRIES < 32, "a bit for each");
  uint32_t chosen = 0;
  for (uint32_t i = 0; i * SAMPLE_ENTRIES < trace.count; i++)
    chosen |= (uint32_t)(!reader->thinning || erand48(reader->random) * reader->thinning < 1) << i;
  return chosen;
}

/* A sample does not end between a start and its frames. */
static uint32_t sample_end(Trace trace, uint32_t sample) {
  uint32_t end = (uint32_t)count_min((sample + 1UL) * SAMPLE_ENTRIES, trace.count);
  while (end < trace.count && entry_kind(trace.entries[end]) == ENTRY_FRAME)
    end++;
  return end;
}

/* It stops before each sized call, to count that under its stack. `call` is the next of those. */
static void tally_part(Tally *tally, Trace trace, uint32_t first, uint32_t end, uint32_t *call,
                       uint64_t weight) {
  const SizedCalls *calls = trace.calls;
  for (; calls && *call < calls->count && calls->items[*call].entry < end; ++*call) {
    SizedCall sized = calls->items[*call];
    tally_add(tally, trace.entries + first, sized.entry - first, weight);
    tally_add_value(tally, sized.from, VALUE_SIZE, sized.size,
                    (uint64_t)((double)weight * calls->stands_for));
    first = sized.entry;
  }
  tally_add(tally, trace.entries + first, end - first, weight);
}

/* Returns how many branches it has counted. */
static uint32_t tally_samples(Tally *tally, Trace trace, CodeAddress end, uint32_t chosen,
                              uint64_t weight) {
  uint64_t last_weight = 0;
  uint32_t branches = 0;
  for (uint32_t sample = 0, done = 0, call = 0; done < trace.count; sample++) {
    uint32_t next = (uint32_t)count_max(sample_end(trace, sample), done);
    last_weight = chosen >> sample & 1 ? weight : 0;
    tally_part(tally, trace, done, next, &call, last_weight);
    branches += last_weight ? next - done : 0;
    done = next;
  }
  tally_end(tally, end, last_weight);
  return branches;
}

static unsigned sample_count(const ChannelReader *reader, uint32_t chosen) {
  return reader->thinning ? (unsigned)__builtin_popcount(chosen) : 1;
}

static uint32_t add_to_profile(ChannelReader *reader, Trace trace, CodeAddress end, uint32_t chosen,
                               uint64_t weight) {
  uint32_t branches =
      tally_samples(&reader->tally, without_thunks(reader, trace), end, chosen, weight);
  reader->totals.matched += sample_count(reader, chosen);
  reader->executions += (double)weight * branches;
  reader->map.profgen->unwinder.branch_count += branches;
  if (tally_size(&reader->tally) > MOST_STEPS) {
    code_map_settle(&reader->map);
    profgen_empty_steps(reader->map.profgen);
  }
  return branches;
}

/* What brings a weight to WEIGHT_SCALE parts of an execution. */
static uint64_t raw_scale(const ChannelReader *reader) {
  return reader->is_exact ? WEIGHT_SCALE * count_max(reader->thinning, 1) : 1;
}

static uint32_t add_to_raw(ChannelReader *reader, Trace trace, CodeAddress end, uint32_t chosen,
                           uint64_t weight) {
  uint32_t branches =
      tally_samples(&reader->raw_tally, without_retpolines(reader, trace), end, chosen, weight);
  RawSamples *raw = &reader->map.profgen->raw;
  raw->quality.bursts += sample_count(reader, chosen);
  raw->quality.branches += branches;
  raw->executions = count_add(raw->executions, weight * branches * raw_scale(reader));
  if (tally_size(&reader->raw_tally) > MOST_STEPS)
    code_map_settle_raw(&reader->map, raw_scale(reader));
  return branches;
}

static void add_trace(ChannelReader *reader, Trace trace, CodeAddress end, uint32_t chosen,
                      uint64_t weight) {
  /* A stripped wrapper must not cost each burst of the real program a second pass. */
  enum { GLANCE_STRIDE = 61 };
  bool is_in_binaries =
      reader->map.profgen->binaries.all.count && is_of_interest(&reader->tally, trace, 1);
  uint64_t branches = is_in_binaries ? add_to_profile(reader, trace, end, chosen, weight) : 0;
  if (reader->map.has_raw &&
      is_of_interest(&reader->raw_tally, trace,
                     is_in_binaries && !reader->is_exact ? GLANCE_STRIDE : 1))
    branches = count_max(branches, add_to_raw(reader, trace, end, chosen, weight));
  reader->totals.branches += branches;
  reader->totals.executions += (double)weight * (double)branches;
}

/* Other tools take all samples to be of one weight. So a perf.data file has each so many times, on
 * average, that it stands for the same: once, if the burst's code would have taken this long. */
static double share_to_copy(ChannelReader *reader, const BurstHeader *header, uint64_t weight) {
  enum { USUAL_NS = 30000, MOST_COPIES = 8 };
  if (reader->is_exact)
    return 1;
  if (!reader->copied_weight)
    reader->copied_weight = (double)header->facts.stands_for_ns * WEIGHT_SCALE / USUAL_NS;
  return reader->copied_weight ? fmin((double)weight / reader->copied_weight, MOST_COPIES) : 1;
}

static void take_burst(ChannelReader *reader, const ChannelSlot *slot) {
  BurstHeader header;
  memcpy(&header, &slot->header, sizeof header);
  atomic_thread_fence(memory_order_acquire);
  header.facts.was_stopped = is_set(&header.facts.was_stopped);
  header.entry_count = (uint32_t)count_min(header.entry_count, SLOT_ENTRIES);
  Trace trace = {slot->entries, header.entry_count, &reader->sized_calls};
  if (!trace.count)
    return;
  channel_reader_meet_files(reader);
  size_notes_read(&reader->sized_calls, slot, &header, reader->is_exact);
  Weighing weighing = {.weight = 1};
  if (!reader->is_exact)
    weighing = burst_weigh(&reader->scales, &header, trace.entries);
  BurstTotals *totals = &reader->totals;
  totals->bursts++;
  totals->stands_for_ns = count_add(totals->stands_for_ns, header.facts.stands_for_ns);
  totals->cost_ns = count_add(totals->cost_ns, weighing.cost_ns);
  code_map_segment(&reader->map, entry_to(trace.entries[0]))->file->samples++;

  uint32_t chosen = choose_samples(reader, trace);
  if (chosen && reader->copy)
    perf_writer_add(reader->copy, &header, trace.entries, chosen,
                    share_to_copy(reader, &header, weighing.weight));
  if (chosen)
    add_trace(reader, trace, header.end, chosen, weighing.weight);
}

/* --- The slots --- */

typedef struct Claim {
  uint64_t state;
  uint32_t slot;
} Claim;

static int compare_claims(const void *a, const void *b) {
  return ORDER(((const Claim *)a)->state, ((const Claim *)b)->state);
}

/* In the order in which they began, so that an exact profile does not depend on timing. */
static void take_slots(ChannelReader *reader, Claim *claims, uint32_t count) {
  vec_sort_items(claims, count, sizeof *claims, compare_claims);
  for (uint32_t i = 0; i < count; i++) {
    _Atomic uint64_t *state = &reader->channel->slot_states[claims[i].slot];
    if (!atomic_compare_exchange_strong(state, &claims[i].state, SLOT_READY))
      continue; /* its thread has gone on */
    take_burst(reader, &reader->channel->slots[claims[i].slot]);
    *state = 0;
  }
}

uint32_t channel_reader_drain(ChannelReader *reader, uint64_t now_ns) {
  Channel *channel = reader->channel;
  uint64_t newest = channel->burst_count;
  uint32_t waiting = 0, count = 0;
  for (uint32_t i = 0; i < reader->slot_count; i++) {
    uint64_t state = channel->slot_states[i];
    if (state != reader->slots[i].state)
      reader->slots[i].since_ns = now_ns;
    reader->slots[i].state = state;
    waiting += state % SLOT_PHASES == SLOT_WAITING;
  }
  Claim claims[MOST_SLOTS];
  for (uint32_t i = 0; i < reader->slot_count; i++) {
    uint64_t state = reader->slots[i].state, age = now_ns - reader->slots[i].since_ns;
    bool is_due = state % SLOT_PHASES == SLOT_READY ? state / SLOT_PHASES <= newest
                  : state % SLOT_PHASES == SLOT_WAITING
                      ? age > LONGEST_WAIT_NS || (age && waiting > reader->slot_count / 2)
                      : age > LONGEST_FILLING_NS;
    if (state && is_due)
      claims[count++] = (Claim){state, i};
  }
  take_slots(reader, claims, count);
  return count;
}

void channel_reader_finish(ChannelReader *reader) {
  Claim claims[MOST_SLOTS];
  uint32_t count = 0;
  for (uint32_t i = 0; i < reader->slot_count; i++) {
    claims[count] = (Claim){reader->channel->slot_states[i], i};
    count += claims[count].state != 0;
  }
  take_slots(reader, claims, count);
  code_map_settle(&reader->map);
  code_map_settle_raw(&reader->map, raw_scale(reader));
  arena_free(&reader->scales.arena);
  Profgen *profgen = reader->map.profgen;
  const BurstTotals *totals = &reader->totals;
  Quality *quality = &profgen->quality;
  quality->bursts += totals->matched;
  if (reader->is_exact)
    return;
  uint64_t lost_ns = reader->channel->lost_ns;
  quality->lost_ns = count_add(quality->lost_ns, lost_ns);
  /* A process that ends has not reported the time since its last burst. */
  quality->cpu_ns =
      count_add(quality->cpu_ns,
                count_max(reader->channel->cpu_ns, count_add(totals->stands_for_ns, lost_ns)));
  profgen->executions += reader->executions;
  if (!profgen->executions)
    return;
  profgen->unit = profgen->executions / (double)profgen->unwinder.branch_count;
  quality->seen_ns = count_max(count_share(quality->cpu_ns, WEIGHT_SCALE / profgen->unit), 1);
}
