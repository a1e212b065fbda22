#include "tools/profgen/readers/call_stacks.h"

#include "support/cursor.h"
#include "tools/profgen/binary/instruction.h"

#include <stdlib.h>

/* Below this share, the cut stacks are those of the odd function in assembly. */
enum { NOTABLE_PERCENT = 10 };

/* Its addresses are as linked. */
typedef struct Call {
  uint64_t start, end, target; /* the last is 0 if the call is indirect */
} Call;

/* What one pass over a function's instructions finds. */
typedef struct Outline {
  Place entry;
  VEC(Call) calls; /* by address */
  bool has_frame, may_tail_call;
  uint64_t cut_stacks; /* samples in it whose stack has no caller in the binaries */
} Outline;

static bool has_contexts(const Binary *binary) {
  return binary_has_probes(binary) && !binary->is_flow_sensitive;
}

/* mov %rsp, %rbp in either encoding, or add x29, sp, #N. */
static bool sets_frame_pointer(const Binary *binary, uint64_t address) {
  Str code = binary_code_at(binary, address);
  if (binary->machine == EM_X86_64)
    return str_starts_with(code, "\x48\x89\xe5") || str_starts_with(code, "\x48\x8b\xec");
  return (cursor_fixed(&(Cursor){.bytes = code}, 4) & 0xffc003ff) == 0x910003fd;
}

static Outline outline_read(Arena *arena, const Binary *binary, const Function *function) {
  Outline outline = {.entry = {binary, function->start, function}};
  for (uint64_t address = function->start; address < function->end;) {
    Instruction instruction = instruction_at(binary, address);
    uint64_t target = instruction.target, end = address + instruction.length;
    outline.has_frame |= sets_frame_pointer(binary, address);
    if (instruction.flow == FLOW_CALL)
      vec_push(arena, &outline.calls, (Call){address, end, target});
    else if (instruction.flow == FLOW_JUMP || instruction.flow == FLOW_CONDITIONAL)
      outline.may_tail_call |= target < function->start || function->end <= target;
    address = end;
  }
  return outline;
}

static Outline *outline_of(CallStacks *stacks, const Binary *binary, const Function *function) {
  MapValue *slot = map_slot(&stacks->arena, &stacks->outlines, key_of(function));
  if (!slot->pointer) {
    Outline *outline = slot->pointer = NEW(&stacks->arena, Outline);
    *outline = outline_read(&stacks->arena, binary, function);
  }
  return slot->pointer;
}

static int compare_address_to_call(const void *key, const void *item) {
  uint64_t address = *(const uint64_t *)key;
  const Call *call = item;
  return address < call->start ? -1 : address >= call->end;
}

/* Moves a frame to the end of its call, and returns that call; or NULL, if it has none. */
static const Call *settle_frame(CallStacks *stacks, Address *frame) {
  Place place = place_of(stacks->binaries, *frame - 1);
  if (!place.function || !has_contexts(place.binary))
    return NULL;
  const Outline *outline = outline_of(stacks, place.binary, place.function);
  const Call *call = outline->calls.count
                         ? bsearch(&place.address, outline->calls.items, outline->calls.count,
                                   sizeof(Call), compare_address_to_call)
                         : NULL;
  if (call)
    *frame += call->end - (place.address + 1);
  return call;
}

/* The call by which the callee of `outer` went on to the leaf, if it has no other way there. */
static const Call *skipped_call(CallStacks *stacks, const Call *outer, Place leaf) {
  const Function *callee = binary_function_at(leaf.binary, outer->target);
  if (!callee || callee == leaf.function)
    return NULL;
  const Outline *outline = outline_of(stacks, leaf.binary, callee);
  const Call *found = NULL;
  for (uint32_t i = 0; !outline->may_tail_call && i < outline->calls.count; i++) {
    if (outline->calls.items[i].target != leaf.address)
      continue;
    if (found)
      return NULL;
    found = &outline->calls.items[i];
  }
  return found;
}

static void prepend_frame(CallStacks *stacks, Sample *sample, Address frame) {
  stacks->frames.count = 0;
  vec_push(&stacks->arena, &stacks->frames, frame);
  for (uint32_t i = 0; i < sample->frame_count; i++)
    vec_push(&stacks->arena, &stacks->frames, sample->frames[i]);
  sample->frames = stacks->frames.items;
  sample->frame_count++;
}

void call_stacks_repair(CallStacks *stacks, Sample *sample) {
  const Call *innermost = NULL;
  for (uint32_t i = sample->frame_count; i-- > 0;)
    innermost = settle_frame(stacks, &sample->frames[i]);
  Place place = place_of(stacks->binaries, sample->ip);
  if (!sample->frames || !place.function || !has_contexts(place.binary))
    return;
  stacks->stack_count++;
  Outline *leaf = outline_of(stacks, place.binary, binary_whole_of(place.binary, place.function));
  if (!innermost && !leaf->has_frame && !leaf->cut_stacks++)
    vec_push(&stacks->arena, &stacks->frameless_leaves, leaf);
  uint32_t number = address_binary(sample->ip);
  const Call *skipped = innermost && address_binary(sample->frames[0]) == number
                            ? skipped_call(stacks, innermost, leaf->entry)
                            : NULL;
  if (skipped)
    prepend_frame(stacks, sample, address_in(stacks->binaries, number, skipped->end));
}

/* Adds up the cut stacks of the functions that this binary itself calls. */
static uint64_t count_cut_in(CallStacks *stacks, const Binary *binary) {
  Arena arena = {0};
  Map called = {0};
  for (uint32_t i = 0; i < binary->functions.count; i++) {
    const Function *function = &binary->functions.items[i];
    for (uint64_t address = function->start; address < function->end;) {
      Instruction instruction = instruction_at(binary, address);
      if (instruction.flow == FLOW_CALL && instruction.target &&
          instruction.target != function->start)
        map_slot(&arena, &called, instruction.target)->number = 1;
      address += instruction.length;
    }
  }
  uint64_t cut = 0;
  for (uint32_t i = 0; i < stacks->frameless_leaves.count; i++) {
    const Outline *leaf = stacks->frameless_leaves.items[i];
    if (leaf->entry.binary == binary && map_find(&called, leaf->entry.address))
      cut += leaf->cut_stacks;
  }
  arena_free(&arena);
  return cut;
}

static unsigned notable_percent(uint64_t part, uint64_t whole) {
  unsigned percent = whole ? (unsigned)(100 * part / whole) : 0;
  return percent < NOTABLE_PERCENT ? 0 : percent;
}

unsigned call_stacks_percent_cut(CallStacks *stacks) {
  uint64_t suspects = 0, cut = 0;
  for (uint32_t i = 0; i < stacks->frameless_leaves.count; i++)
    suspects += stacks->frameless_leaves.items[i]->cut_stacks;
  if (!notable_percent(suspects, stacks->stack_count))
    return 0;
  /* main and callbacks rightly have no caller here. Telling them apart takes all of the code. */
  for (uint32_t i = 0; i < stacks->binaries->all.count; i++)
    if (has_contexts(stacks->binaries->all.items[i]))
      cut += count_cut_in(stacks, stacks->binaries->all.items[i]);
  return notable_percent(cut, stacks->stack_count);
}

/* Only functions with a call probe are asked: others may be a static C library's. */
bool call_stacks_would_be_cut(const Binary *binary) {
  enum { FUNCTIONS_TO_READ = 1000 };
  Arena arena = {0};
  uint32_t with = 0, without = 0, stride = binary->functions.count / FUNCTIONS_TO_READ + 1;
  for (uint32_t i = 0; has_contexts(binary) && i < binary->functions.count; i += stride) {
    Outline outline = outline_read(&arena, binary, &binary->functions.items[i]);
    if (binary->functions.items[i].whole == i && outline.calls.count &&
        probe_table_call_at(&binary->probes, outline.calls.items[0].start))
      ++*(outline.has_frame ? &with : &without);
  }
  arena_free(&arena);
  return without > with;
}
