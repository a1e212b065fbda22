#include "tools/profgen/attribute/unwinder.h"

#include "support/count.h"
#include "tools/profgen/binary/instruction.h"
#include "tools/profgen/binary/thunks.h"

/* What undoing a branch does to the stack. */
typedef enum Undo {
  UNDO_NOTHING,
  UNDO_CALL,     /* pop the return address */
  UNDO_RETURN,   /* push it */
  UNDO_CALLBACK, /* other code entered a function: pop that code's frames, if it made a call */
  UNDO_BOGUS,    /* no such branch is in the code */
} Undo;

typedef struct Effect {
  Undo undo;
  Address return_address;
  bool from_ours; /* in a function of one of the binaries */
  bool from_has_probes;
  bool from_thunk, to_thunk;
} Effect;

static bool has_contexts(Place place) {
  return place.function && binary_has_probes(place.binary);
}

static bool is_in_thunk(Place place) {
  return thunk_kind(place.binary, place.function) != THUNK_NONE;
}

static Undo undo_of(Place from, Place to, Instruction instruction) {
  if (!from.function) {
    if (!to.function)
      return UNDO_NOTHING;
    return to.address == to.function->start ? UNDO_CALLBACK : UNDO_RETURN;
  }
  /* An interrupt is a call from any instruction, to which it returns, but into other code. */
  if (instruction.flow == FLOW_INVALID ||
      (instruction.flow == FLOW_ONWARD && to.binary == from.binary))
    return UNDO_BOGUS;
  if (instruction.target && to.binary == from.binary && instruction.target != to.address)
    return UNDO_BOGUS;
  if (instruction.flow == FLOW_CALL || instruction.flow == FLOW_ONWARD)
    return UNDO_CALL;
  /* A return that has come only as far as its thunk has not left its frame. */
  return instruction.flow == FLOW_RETURN && !is_in_thunk(to) ? UNDO_RETURN : UNDO_NOTHING;
}

static const Effect *effect_of(Unwinder *unwinder, Branch branch) {
  uint64_t key = branch.from * 0x9e3779b97f4a7c15 ^ branch.to;
  Effect *effect = map_pointer(&unwinder->effects, key);
  if (effect)
    return effect;
  map_slot(&unwinder->arena, &unwinder->effects, key)->pointer = effect =
      NEW(&unwinder->arena, Effect);
  Place from = place_of(unwinder->binaries, branch.from),
        to = place_of(unwinder->binaries, branch.to);
  Instruction instruction =
      from.function ? instruction_at(from.binary, from.address) : (Instruction){0};
  *effect = (Effect){.undo = undo_of(from, to, instruction),
                     .from_ours = from.function,
                     .from_has_probes = has_contexts(from),
                     .from_thunk = is_in_thunk(from),
                     .to_thunk = is_in_thunk(to)};
  if (effect->undo == UNDO_CALL)
    effect->return_address = branch.from + (instruction.flow == FLOW_CALL ? instruction.length : 0);
  else if (effect->undo == UNDO_RETURN && to.function)
    effect->return_address = branch.to;
  return effect;
}

/* Hardware loses and repeats entries, which makes ranges that no thread can have run. */
static bool can_run_straight(const Binaries *binaries, Address start, Address end) {
  Place first = place_of(binaries, start), last = place_of(binaries, end);
  if (!first.function || first.function != last.function)
    return false;
  uint64_t address = first.address;
  while (address < last.address) {
    Instruction instruction = instruction_at(first.binary, address);
    if (instruction.flow == FLOW_INVALID || instruction.flow == FLOW_JUMP ||
        instruction.flow == FLOW_RETURN)
      return false;
    address += instruction.length;
  }
  return address == last.address;
}

static bool is_valid_range(Unwinder *unwinder, Address start, Address end) {
  enum { INVALID = 1, VALID };
  MapValue *slot = map_slot(&unwinder->arena, &unwinder->valid_ranges, key_extend(start, end));
  if (!slot->number)
    slot->number = can_run_straight(unwinder->binaries, start, end) ? VALID : INVALID;
  return slot->number == VALID;
}

static uint32_t current_stack(const Unwinder *unwinder) {
  return unwinder->frames.count ? unwinder->frames.items[unwinder->frames.count - 1].stack : 0;
}

static bool top_is(const Unwinder *unwinder, Address return_address) {
  return unwinder->frames.count &&
         unwinder->frames.items[unwinder->frames.count - 1].return_address == return_address;
}

static void push(Unwinder *unwinder, Address return_address) {
  if (!return_address && top_is(unwinder, 0))
    return;
  const Binary *binary = binary_of(unwinder->binaries, return_address);
  /* The back end's loaders know only the contexts that were inlined. */
  uint32_t stack =
      binary && binary_has_probes(binary) && !binary->is_flow_sensitive && !unwinder->for_layout
          ? steps_push(&unwinder->with_probes, current_stack(unwinder), return_address)
          : 0;
  vec_push(&unwinder->arena, &unwinder->frames, (OpenFrame){return_address, stack});
}

static void start_stack(Unwinder *unwinder, const Sample *sample) {
  unwinder->frames.count = 0;
  Place leaf = place_of(unwinder->binaries, sample->ip);
  /* With skid, the stack may be from after a call or a return that the branches do not have. */
  if (sample->branch_count &&
      leaf.function != place_of(unwinder->binaries, sample->branches[0].to).function)
    return;
  for (uint32_t i = sample->frame_count; i-- > 0;)
    if (i || !is_in_thunk(place_of(unwinder->binaries, sample->frames[0]))) /* a retpoline's own */
      push(unwinder, sample->frames[i]);
  if (!leaf.function && top_is(unwinder, 0))
    unwinder->frames.count--; /* those frames are one with the leaf */
}

/* Goes forward through the branches, and starts afresh wherever one may be missing. */
static void find_open_calls(Unwinder *unwinder, const Sample *sample) {
  unwinder->open_calls.count = 0;
  for (uint32_t i = sample->branch_count; i-- > 0;) {
    Branch branch = sample->branches[i];
    const Effect *effect = effect_of(unwinder, branch);
    uint32_t depth = unwinder->open_calls.count;
    if (depth && effect->from_ours &&
        !is_valid_range(unwinder, sample->branches[i + 1].to, branch.from))
      depth = 0;
    if (effect->undo == UNDO_BOGUS || effect->undo == UNDO_CALLBACK || effect->from_thunk)
      depth = 0;
    if (depth && effect->undo == UNDO_RETURN)
      depth = unwinder->open_calls.items[depth - 1] == effect->return_address ? depth - 1 : 0;
    unwinder->open_calls.count = depth;
    if (effect->undo == UNDO_CALL && !effect->from_thunk)
      vec_push(&unwinder->arena, &unwinder->open_calls, effect->return_address);
  }
}

/* Whether the stack's innermost frames are the first `count` open calls. */
static bool ends_with_open_calls(const Unwinder *unwinder, uint32_t count) {
  if (unwinder->frames.count < count)
    return false;
  for (uint32_t i = 0; i < count; i++)
    if (unwinder->frames.items[unwinder->frames.count - count + i].return_address !=
        unwinder->open_calls.items[i])
      return false;
  return true;
}

/* A stack walked by frame pointers lacks the caller of a leaf that has not set up its frame. One
 * that lacks more is from code without frame pointers, and is worth nothing. */
static void complete_stack(Unwinder *unwinder, const Sample *sample) {
  find_open_calls(unwinder, sample);
  uint32_t count = unwinder->open_calls.count;
  if (ends_with_open_calls(unwinder, count))
    return;
  uint32_t present = ends_with_open_calls(unwinder, count - 1) ? count - 1 : 0;
  if (present < count - 1)
    unwinder->frames.count = 0;
  for (uint32_t i = present; i < count; i++)
    push(unwinder, unwinder->open_calls.items[i]);
}

/* Returns false if the branch and the stack contradict each other. */
static bool undo(Unwinder *unwinder, const Effect *effect) {
  bool pops = effect->undo == UNDO_CALL || effect->undo == UNDO_CALLBACK;
  if (effect->undo == UNDO_RETURN)
    push(unwinder, effect->return_address);
  else if (pops && top_is(unwinder, effect->return_address))
    unwinder->frames.count--;
  else if (effect->undo == UNDO_CALL)
    return false;
  return effect->undo != UNDO_BOGUS;
}

static void add(Unwinder *unwinder, Step step, bool has_probes) {
  has_probes &= !unwinder->for_layout;
  step.stack = has_probes ? current_stack(unwinder) : 0;
  steps_add(has_probes ? &unwinder->with_probes : &unwinder->without_probes, &step);
}

static void add_leaf(Unwinder *unwinder, const Sample *sample) {
  Step step = {.start = sample->ip, .end = sample->ip, .kind = STEP_POINT, .count = 1};
  if (sample->branch_count)
    return; /* how far the newest range went is not known */
  Place place = place_of(unwinder->binaries, step.start);
  if (place.function && (unwinder->for_layout || !is_in_thunk(place)))
    add(unwinder, step, has_contexts(place));
}

/* Goes back from a branch out of a thunk to the one that led into it, or to the sample's end. A
 * thunk has no source, but it does need a place in a layout. */
static uint32_t skip_thunk(Unwinder *unwinder, const Sample *sample, uint32_t i) {
  for (; i < sample->branch_count && effect_of(unwinder, sample->branches[i])->from_thunk; i++) {
    Address from = sample->branches[i].from;
    if (unwinder->for_layout)
      add(unwinder, (Step){.start = from, .end = from, .kind = STEP_RANGE, .count = 1}, false);
  }
  return i;
}

void unwinder_add_sample(Unwinder *unwinder, const Sample *sample) {
  start_stack(unwinder, sample);
  if (!unwinder->for_layout)
    complete_stack(unwinder, sample);
  add_leaf(unwinder, sample);
  /* complete_stack() cannot put back a call that went through a thunk. */
  bool may_lack_a_frame = true;
  for (uint32_t i = 0; i < sample->branch_count; i++) {
    Branch branch = sample->branches[i];
    if (!branch.from && !branch.to)
      continue;
    const Effect *effect = effect_of(unwinder, branch);
    if (effect->from_thunk) {
      i = skip_thunk(unwinder, sample, i);
      if (i == sample->branch_count)
        return;
      branch.from = sample->branches[i].from;
      if (!effect_of(unwinder, sample->branches[i])->to_thunk) { /* entries were lost */
        branch.to = sample->branches[i].to;
        unwinder->frames.count = 0;
      }
      effect = effect_of(unwinder, branch);
    }
    if (!undo(unwinder, effect) && !(may_lack_a_frame && effect->undo == UNDO_CALL))
      unwinder->frames.count = 0;
    may_lack_a_frame &= effect->undo == UNDO_NOTHING;
    unwinder->branch_count++;
    if (effect->undo == UNDO_BOGUS)
      unwinder->bogus_count++;
    if (!effect->from_ours || effect->undo == UNDO_BOGUS)
      continue;

    Address start = i + 1 < sample->branch_count ? sample->branches[i + 1].to : 0;
    bool is_bogus = i + 1 < sample->branch_count && !is_valid_range(unwinder, start, branch.from);
    Address target = effect->to_thunk ? 0 : branch.to;
    add(unwinder, (Step){is_bogus ? 0 : start, branch.from, target, 0, STEP_BRANCH, 1},
        effect->from_has_probes);
    if (is_bogus) {
      unwinder->bogus_count++;
      unwinder->frames.count = 0;
    }
  }
}

void unwinder_add_step(Unwinder *unwinder, Step step) {
  Place place = place_of(unwinder->binaries, step.end);
  /* A branch out of a thunk still says that its target was entered. */
  if (!place.function || (step.kind != STEP_BRANCH && !unwinder->for_layout && is_in_thunk(place)))
    return;
  bool is_bogus = step.kind == STEP_BRANCH
                      ? effect_of(unwinder, (Branch){step.end, step.target})->undo == UNDO_BOGUS
                      : step.kind == STEP_RANGE && !is_valid_range(unwinder, step.start, step.end);
  if (step.kind != STEP_POINT)
    unwinder->branch_count = count_add(unwinder->branch_count, step.count);
  unwinder->frames.count = 0;
  if (!unwinder->for_layout && is_in_thunk(place_of(unwinder->binaries, step.target)))
    step.target = 0; /* the sums do not say which way out was this call's */
  if (is_bogus)
    unwinder->bogus_count = count_add(unwinder->bogus_count, step.count);
  else
    add(unwinder, step, has_contexts(place));
}

void unwinder_free(Unwinder *unwinder) {
  steps_free(&unwinder->with_probes);
  steps_free(&unwinder->without_probes);
  arena_free(&unwinder->arena);
}
