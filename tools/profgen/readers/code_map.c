#include "tools/profgen/readers/code_map.h"

#include "support/count.h"
#include "tools/profgen/attribute/useful_contexts.h"
#include "tools/profgen/binary/thunks.h"
#include "tools/profgen/readers/own_machine.h"

#include <time.h>

/* No real program has so many, and nothing empties them. */
enum { MOST_STEPS_WITHOUT_PROBES = 1 << 22 };

static Address address_of(const CodeMap *map, CodeAddress address) {
  const KnownSegment *segment = code_map_segment(map, address);
  uint32_t into = address - segment->first;
  return segment->address && into <= segment->size ? segment->address + into : 0;
}

static Address raw_address_of(const CodeMap *map, CodeAddress address) {
  const KnownSegment *segment = code_map_segment(map, address);
  uint32_t into = address - segment->first;
  return segment->raw_address && into <= segment->size ? segment->raw_address + into : 0;
}

static Place place_at(const CodeMap *map, CodeAddress address) {
  return place_of(&map->profgen->binaries, address_of(map, address));
}

static bool needs_callers(void *self, CodeAddress address) {
  return !context_starts_afresh(place_at(self, address));
}

static bool may_need_callers(void *self, CodeAddress address) {
  (void)self, (void)address;
  return true;
}

void code_map_start(CodeMap *map, Profgen *profgen, Tally *tally, Tally *raw_tally) {
  map->tally = tally;
  map->raw_tally = raw_tally;
  raw_tally->needs_callers = may_need_callers;
  map->profgen = profgen;
  map->segments[0].file =
      binaries_identify(&profgen->binaries, str_from("code in no file"), (BuildId){0});
  tally->needs_callers = needs_callers;
  tally->self = map;
}

/* The back end's loaders know only the contexts that were inlined. */
static Interest interest_of(const Binary *binary) {
  if (!binary)
    return INTEREST_NONE;
  return binary_has_probes(binary) && !binary->is_flow_sensitive ? INTEREST_CONTEXTS
                                                                 : INTEREST_COUNTS;
}

static bool is_kept_raw(const Profgen *profgen, const KnownSegment *segment) {
  const SeenFile *file = segment->file;
  if (file->binary || count_add(segment->offset, segment->size) >> RAW_OFFSET_BITS)
    return false;
  return profgen->is_raw ? segment->is_program || !raw_is_runtime(file->path)
                         : profgen->adopts_binaries && (segment->is_program || file->is_stripped);
}

static Address place_among_raw(RawSamples *raw, const KnownSegment *segment) {
  struct timespec now;
  clock_gettime(CLOCK_REALTIME, &now);
  uint32_t number = raw_add_file(
      raw, (RawFile){segment->file->path, segment->file->build_id, OWN_MACHINE, segment->is_program,
                     (uint64_t)now.tv_sec * 1000000000 + (uint64_t)now.tv_nsec, 0});
  return number ? raw_address(number, segment->offset) : 0;
}

void code_map_add(CodeMap *map, KnownSegment segment) {
  uint64_t first = segment.first >> GRANULE_BITS;
  uint64_t last = ((uint64_t)segment.first + segment.size) >> GRANULE_BITS;
  if (!first || last >= GRANULES || !segment.size || map->count == CHANNEL_SEGMENTS)
    return;
  for (uint64_t granule = first; granule <= last; granule++)
    if (map->by_granule[granule])
      return;
  const Binaries *binaries = &map->profgen->binaries;
  uint32_t number = segment.file->binary;
  if (number && address_of_offset(binaries, number, segment.offset + segment.size - 1))
    segment.address = address_of_offset(binaries, number, segment.offset);
  const Binary *binary = binary_of(binaries, segment.address);
  map->has_thunks = map->has_thunks || (binary && thunks_are_in(binary));
  if (is_kept_raw(map->profgen, &segment))
    segment.raw_address = place_among_raw(&map->profgen->raw, &segment);
  map->has_raw |= segment.raw_address != 0;
  map->segments[++map->count] = segment;
  for (uint64_t granule = first; granule <= last; granule++) {
    map->by_granule[granule] = (uint16_t)map->count;
    map->tally->interests[granule] = (uint8_t)interest_of(binary);
    map->raw_tally->interests[granule] = segment.raw_address ? INTEREST_CONTEXTS : INTEREST_NONE;
  }
}

/* --- Thunks --- */

static ThunkKind thunk_at(const CodeMap *map, CodeAddress address) {
  Place place = place_at(map, address);
  return thunk_kind(place.binary, place.function);
}

uint32_t code_map_skip_thunks(const CodeMap *map, TraceEntry *entries, uint32_t count) {
  uint32_t kept = 0;
  TraceEntry *way_in =
      NULL; /* while the trace is in a thunk: the branch or the start that led there */
  for (uint32_t i = 0; i < count; i++) {
    TraceEntry entry = entries[i];
    unsigned kind = entry_kind(entry);
    if (kind == ENTRY_FRAME) {
      if (thunk_at(map, entry_from(entry) - 1) == THUNK_NONE) /* a retpoline has one of its own */
        entries[kept++] = entry;
      continue;
    }
    bool stays_in = thunk_at(map, entry_to(entry)) != THUNK_NONE;
    if (!way_in || kind == ENTRY_START) {
      way_in = stays_in ? &entries[kept] : NULL;
      entries[kept++] = entry;
      continue;
    }
    if (stays_in)
      continue;
    unsigned whole = entry_kind(*way_in);
    bool returns = thunk_at(map, entry_to(*way_in)) == THUNK_RETURN;
    if (whole == ENTRY_START && returns)
      entries[kept++] = entry_make(ENTRY_RETURN, 0, entry_to(entry));
    else
      *way_in = entry_make(returns && whole == ENTRY_JUMP ? ENTRY_RETURN : whole,
                           entry_from(*way_in), entry_to(entry));
    way_in = NULL;
  }
  return kept;
}

/* --- Settling --- */

/* By the tally's number of a stack, which is higher than that of the stack below. */
static uint32_t *translate_stacks(const CodeMap *map, Tally *tally, Steps *steps,
                                  Address (*translate)(const CodeMap *, CodeAddress)) {
  uint32_t *stacks = NEW_ARRAY(&tally->arena, uint32_t, tally->stacks.stacks.count + 1);
  for (uint32_t i = 0; i < tally->stacks.stacks.count; i++) {
    Stack stack = tally->stacks.stacks.items[i];
    Address return_address = translate(map, (CodeAddress)stack.return_address);
    stacks[i + 1] = return_address ? steps_push(steps, stacks[stack.below], return_address) : 0;
  }
  return stacks;
}

static void settle_values(const CodeMap *map, const uint32_t *stacks) {
  const Tally *tally = map->tally;
  Unwinder *unwinder = &map->profgen->unwinder;
  for (uint32_t i = 0; i < tally->stacks.steps.count; i++) {
    Step step = tally->stacks.steps.items[i];
    step.stack =
        tally->interests[step.end >> GRANULE_BITS] == INTEREST_CONTEXTS ? stacks[step.stack] : 0;
    step.end = address_of(map, (CodeAddress)step.end);
    const Binary *binary = binary_of(unwinder->binaries, step.end);
    if (binary && binary_has_probes(binary))
      steps_add(&unwinder->with_probes, &step);
  }
}

static void settle_raw_values(const CodeMap *map, const uint32_t *stacks, uint64_t scale) {
  const Tally *tally = map->raw_tally;
  for (uint32_t i = 0; i < tally->stacks.steps.count; i++) {
    Step step = tally->stacks.steps.items[i];
    step.stack = stacks[step.stack];
    step.end = raw_address_of(map, (CodeAddress)step.end);
    step.count = count_multiply(step.count, scale);
    if (step.end)
      steps_add(&map->profgen->raw.steps, &step);
  }
}

void code_map_settle(const CodeMap *map) {
  Tally *tally = map->tally;
  Unwinder *unwinder = &map->profgen->unwinder;
  const uint32_t *stacks = translate_stacks(map, tally, &unwinder->with_probes, address_of);
  for (uint32_t i = 0; i < tally->steps.count; i++) {
    TallyStep found = tally->steps.items[i];
    bool has_stack = tally->interests[found.from >> GRANULE_BITS] == INTEREST_CONTEXTS;
    Step step = {address_of(map, found.start),
                 address_of(map, found.from),
                 0,
                 has_stack ? stacks[found.stack] : 0,
                 found.to == NO_BRANCH ? STEP_RANGE : STEP_BRANCH,
                 tally_count(tally, &found)};
    const Binary *binary = binary_of(unwinder->binaries, step.end);
    if (!binary || (map->has_thunks && thunk_at(map, found.from) != THUNK_NONE))
      continue;
    if (step.kind == STEP_BRANCH && !(map->has_thunks && thunk_at(map, found.to) != THUNK_NONE))
      step.target = address_of(map, found.to);
    if (binary_has_probes(binary))
      steps_add(&unwinder->with_probes, &step);
    else if (unwinder->without_probes.steps.count < MOST_STEPS_WITHOUT_PROBES)
      steps_add(&unwinder->without_probes, &step);
  }
  settle_values(map, stacks);
  tally_clear(tally);
}

void code_map_settle_raw(const CodeMap *map, uint64_t scale) {
  Tally *tally = map->raw_tally;
  RawSamples *raw = &map->profgen->raw;
  const uint32_t *stacks = translate_stacks(map, tally, &raw->steps, raw_address_of);
  for (uint32_t i = 0; i < tally->steps.count; i++) {
    TallyStep found = tally->steps.items[i];
    bool is_branch = found.to != NO_BRANCH;
    Step step = {raw_address_of(map, found.start),
                 raw_address_of(map, found.from),
                 is_branch ? raw_address_of(map, found.to) : 0,
                 stacks[found.stack],
                 is_branch ? STEP_BRANCH : STEP_RANGE,
                 count_multiply(tally_count(tally, &found), scale)};
    if (address_binary(step.start) != address_binary(step.end) || step.start > step.end)
      step.start = 0;
    if (step.end && step.count)
      steps_add(&raw->steps, &step);
  }
  settle_raw_values(map, stacks, scale);
  tally_clear(tally);
  raw_bound_memory(raw);
}
