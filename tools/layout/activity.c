#include "tools/layout/activity.h"

#include "support/count.h"
#include "tools/profgen/binary/instruction.h"
#include "tools/profgen/readers/recording.h"

void activity_start(Activity *activity, const Binaries *binaries) {
  *activity = (Activity){.binaries = binaries, .binary = binaries_get(binaries, 1)};
  activity->work = NEW_ARRAY(&activity->arena, uint64_t, activity->binary->functions.count);
}

bool activity_read_block_map(Activity *activity, Error *error) {
  Binary *binary = binaries_get(activity->binaries, 1);
  Arena *arena = &activity->arena;
  Str section, keys;
  if (!binary_section(binary, BLOCK_MAP_SECTION, &section, error) ||
      !binary_section(binary, BLOCK_KEYS_SECTION, &keys, error))
    return false;
  if (!block_map_read(arena, section, &activity->map, error) ||
      !block_map_read_keys(arena, keys, &activity->map, error))
    return fail_within(error, "%s", binary->path);
  activity->ran = NEW_ARRAY(arena, bool, activity->map.blocks.count);
  return true;
}

static void note(Activity *activity, Address address) {
  if (!address || map_slot(&activity->arena, &activity->seen_addresses, address)->number++)
    return;
  const Function *function = place_of(activity->binaries, address).function;
  if (function && !map_slot(&activity->arena, &activity->seen_functions, function->whole)->number++)
    vec_push(&activity->arena, &activity->first_runs, function->whole);
}

/* The stack is that of the sample's end. So the frames that its branches have entered come in their
 * turn, and the others, which were there before, come first. */
/* Notes the functions that a sample shows for the first time. */
static void observe(void *self, const Sample *sample) {
  Activity *activity = self;
  Arena scratch = {0};
  Map entered = {0};
  for (uint32_t f = sample->frame_count; f--;) {
    Address call = sample->frames[f] ? sample->frames[f] - 1 : 0;
    if (!call || map_find(&activity->seen_addresses, call))
      continue;
    for (uint32_t i = entered.count ? 0 : sample->branch_count; i--;)
      map_slot(&scratch, &entered, sample->branches[i].to);
    Address function = address_function(activity->binaries, call);
    if (function && !map_find(&entered, function))
      note(activity, call);
  }
  arena_free(&scratch);
  for (uint32_t i = sample->branch_count; i--;) {
    if (i + 1 == sample->branch_count)
      note(activity, sample->branches[i].from);
    note(activity, sample->branches[i].to);
  }
  note(activity, sample->ip);
}

static void add_jump(Arena *arena, Jumps *jumps, Map *by_ends, Jump jump) {
  MapValue *slot = map_slot(arena, by_ends, (uint64_t)jump.from << 32 | jump.to);
  if (slot->number) {
    Jump *known = &jumps->items[slot->number - 1];
    known->count = count_add(known->count, jump.count);
  } else {
    vec_push(arena, jumps, jump);
    slot->number = jumps->count;
  }
}

static uint32_t mark(Activity *activity, const MachineBlock *block) {
  uint32_t index = (uint32_t)(block - activity->map.blocks.items);
  activity->ran[index] = true;
  return index;
}

static void add_edge(Activity *activity, const MachineBlock *from, const MachineBlock *to,
                     uint64_t count) {
  add_jump(&activity->arena, &activity->edges, &activity->edge_by_ends,
           (Jump){mark(activity, from), mark(activity, to), count});
}

/* Goes on from block to block, up to the one that holds `last`. */
static void fall_through(Activity *activity, const MachineBlock *block, uint64_t last,
                         uint64_t count) {
  mark(activity, block);
  for (const MachineBlock *next;
       last >= block->address + block->size && (next = block_map_after(&activity->map, block));
       block = next)
    add_edge(activity, block, next, count);
}

/* An empty block has the address of the next, so a branch there may be to either. It is taken to
 * pass through the empty one, which so stays with its successor. */
static const MachineBlock *entered_at(const Activity *activity, uint64_t address) {
  const MachineBlock *block = block_map_find(&activity->map, address);
  while (block && block > activity->map.blocks.items && block[-1].address == address &&
         block_map_after(&activity->map, block - 1))
    block--;
  return block;
}

static void add_branch(Activity *activity, Place from, Place to, uint64_t count) {
  Instruction instruction = instruction_at(from.binary, from.address);
  bool is_call = instruction.flow == FLOW_CALL;
  bool is_jump = instruction.flow == FLOW_JUMP || instruction.flow == FLOW_CONDITIONAL;
  if (to.function && to.function->whole != from.function->whole && (is_call || is_jump))
    add_jump(&activity->arena, &activity->calls, &activity->call_by_ends,
             (Jump){from.function->whole, to.function->whole, count});
  const MachineBlock *source = block_map_find(&activity->map, from.address);
  const MachineBlock *target = to.function ? entered_at(activity, to.address) : NULL;
  if (!source)
    return;
  mark(activity, source);
  /* No range shows a call at a block's end going on to the next. */
  const MachineBlock *next = block_map_after(&activity->map, source);
  if (is_call && next && from.address + instruction.length == source->address + source->size)
    add_edge(activity, source, next, count);
  if (is_jump && target && target->function == source->function)
    add_edge(activity, source, target, count);
}

static void add_range(Activity *activity, Place first, Place last, uint64_t count) {
  uint64_t *work = &activity->work[last.function->whole];
  *work = count_add(*work, count_multiply(count, last.address - first.address + 1));
  const MachineBlock *block = entered_at(activity, first.address);
  /* A return may lead into the padding before an aligned block. */
  for (uint64_t at = first.address; !block && activity->map.blocks.count && at <= last.address;
       at += instruction_at(first.binary, at).length)
    block = entered_at(activity, at);
  if (block)
    fall_through(activity, block, last.address, count);
}

/* With `points`, only the timer's points count; otherwise only ranges and branches do. */
static void add_steps(Activity *activity, const Steps *steps, bool points) {
  for (uint32_t i = 0; i < steps->steps.count; i++) {
    const Step *step = &steps->steps.items[i];
    Place first = place_of(activity->binaries, step->start),
          last = place_of(activity->binaries, step->end);
    if (!last.function || (step->kind == STEP_POINT) != points)
      continue;
    if (first.function == last.function && first.address <= last.address)
      add_range(activity, first, last, step->count);
    if (step->kind == STEP_BRANCH)
      add_branch(activity, last, place_of(activity->binaries, step->target), step->count);
  }
}

static bool read_all(Profgen *profgen, const RecordingPaths *paths, Error *error) {
  for (uint32_t i = 0; i < paths->count; i++)
    if (!recording_read(profgen, paths->items[i], error))
      return false;
  return true;
}

bool activity_measure(Activity *activity, Profgen *profgen, const RecordingPaths *startup,
                      const RecordingPaths *recordings, bool needs_branches, Error *error) {
  profgen->observer = (SampleObserver){activity, observe};
  if (!read_all(profgen, startup, error))
    return false;
  profgen_forget_samples(profgen);
  if (!read_all(profgen, recordings, error))
    return false;
  const Steps *steps = &profgen->unwinder.without_probes;
  if (!steps->steps.count)
    return profgen_fail_without_samples(profgen, error);
  bool points = !profgen->unwinder.branch_count;
  if (points && needs_branches)
    return fail(error,
                "%s: the recording has no branches, so blocks cannot be ordered; use 'afdo record "
                "--perf-data' or 'perf record -b'",
                recordings->items[0]);
  profgen_warn_of_bogus_branches(profgen);
  add_steps(activity, steps, points);
  return true;
}
