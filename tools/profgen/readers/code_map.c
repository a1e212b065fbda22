#include "tools/profgen/readers/code_map.h"

#include "tools/profgen/attribute/useful_contexts.h"
#include "tools/profgen/binary/thunks.h"

static Address address_of(const CodeMap *map, CodeAddress address) {
  const KnownSegment *segment = code_map_segment(map, address);
  uint32_t into = address - segment->first;
  return segment->address && into <= segment->size ? segment->address + into : 0;
}

static Place place_at(const CodeMap *map, CodeAddress address) {
  return place_of(&map->profgen->binaries, address_of(map, address));
}

static bool needs_callers(void *self, CodeAddress address) {
  return !context_starts_afresh(place_at(self, address));
}

void code_map_start(CodeMap *map, Profgen *profgen, Tally *tally) {
  map->profgen = profgen;
  map->segments[0].file =
      binaries_identify(&profgen->binaries, str_from("code in no file"), (BuildId){0});
  tally->needs_callers = needs_callers;
  tally->self = map;
}

static bool has_thunks(const Binary *binary) {
  for (uint32_t i = 0; i < binary->functions.count; i++)
    if (thunk_kind(binary, &binary->functions.items[i]) != THUNK_NONE)
      return true;
  return false;
}

/* The back end's loaders know only the contexts that were inlined. */
static Interest interest_of(const Binary *binary) {
  if (!binary)
    return INTEREST_NONE;
  return binary_has_probes(binary) && !binary->is_flow_sensitive ? INTEREST_CONTEXTS
                                                                 : INTEREST_COUNTS;
}

void code_map_add(CodeMap *map, KnownSegment segment, Tally *tally) {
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
  map->has_thunks = map->has_thunks || (binary && has_thunks(binary));
  map->segments[++map->count] = segment;
  for (uint64_t granule = first; granule <= last; granule++) {
    map->by_granule[granule] = (uint16_t)map->count;
    tally->interests[granule] = (uint8_t)interest_of(binary);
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
static uint32_t *translate_stacks(const CodeMap *map, Tally *tally, Steps *steps) {
  uint32_t *stacks = NEW_ARRAY(&tally->arena, uint32_t, tally->stacks.stacks.count + 1);
  for (uint32_t i = 0; i < tally->stacks.stacks.count; i++) {
    Stack stack = tally->stacks.stacks.items[i];
    Address return_address = address_of(map, (CodeAddress)stack.return_address);
    stacks[i + 1] = return_address ? steps_push(steps, stacks[stack.below], return_address) : 0;
  }
  return stacks;
}

void code_map_settle(const CodeMap *map, Tally *tally) {
  Unwinder *unwinder = &map->profgen->unwinder;
  const uint32_t *stacks = translate_stacks(map, tally, &unwinder->with_probes);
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
    steps_add(binary_has_probes(binary) ? &unwinder->with_probes : &unwinder->without_probes,
              &step);
  }
  tally_clear(tally);
}
