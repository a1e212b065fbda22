#include "tools/profgen/readers/raw_reader.h"

#include "tools/profgen/binary/thunks.h"

typedef struct RawReader {
  const Binaries *binaries;
  uint32_t file;
} RawReader;

static Address address_of(RawReader reader, Address raw) {
  return address_binary(raw) == reader.file ? address_of_offset(reader.binaries, 1, raw_offset(raw))
                                            : 0;
}

static bool is_in_thunk(RawReader reader, Address address) {
  Place place = place_of(reader.binaries, address);
  return thunk_kind(place.binary, place.function) != THUNK_NONE;
}

static void translate_stacks(RawReader reader, const Steps *raw, Steps *steps, uint32_t *stacks) {
  for (uint32_t i = 0; i < raw->stacks.count; i++) {
    Stack stack = raw->stacks.items[i];
    Address address = address_of(reader, stack.return_address);
    if (address)
      stacks[i + 1] = is_in_thunk(reader, address - 1)
                          ? stacks[stack.below]
                          : steps_push(steps, stacks[stack.below], address);
  }
}

void raw_reader_take(Profgen *profgen, const RawSamples *raw, uint32_t file) {
  RawReader reader = {&profgen->binaries, file};
  const Binary *binary = binaries_get(reader.binaries, 1);
  Unwinder *unwinder = &profgen->unwinder;
  Steps *steps = binary_has_probes(binary) ? &unwinder->with_probes : &unwinder->without_probes;
  Arena scratch = {0};
  uint32_t *stacks = NEW_ARRAY(&scratch, uint32_t, raw->steps.stacks.count + 1);
  if (binary_has_probes(binary) && !binary->is_flow_sensitive)
    translate_stacks(reader, &raw->steps, steps, stacks);
  bool has_thunks = thunks_are_in(binary);
  /* Exact counts are attributed as they were counted, since a few thresholds are absolute. */
  uint64_t divisor = raw->quality.is_exact ? WEIGHT_SCALE : 1;
  for (uint32_t i = 0; i < raw->steps.steps.count; i++) {
    Step found = raw->steps.steps.items[i];
    Address end = address_of(reader, found.end), target = address_of(reader, found.target);
    if (!end || (has_thunks && is_in_thunk(reader, end)))
      continue;
    if (found.kind == STEP_VALUE) {
      steps_add(steps, &(Step){found.start, end, found.target, stacks[found.stack], STEP_VALUE,
                               found.count / divisor});
      continue;
    }
    if (has_thunks && is_in_thunk(reader, target))
      target = 0; /* the sums do not say which way out was this call's */
    steps_add(steps, &(Step){address_of(reader, found.start), end, target, stacks[found.stack],
                             found.kind, found.count / divisor});
  }
  arena_free(&scratch);
  profgen->quality = raw_quality(raw);
  unwinder->branch_count = raw->quality.branches;
}
