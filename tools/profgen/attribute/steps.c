#include "tools/profgen/attribute/steps.h"

#include "support/count.h"

/* No inliner looks this far up. A deeper stack starts afresh. */
enum { MAX_STACK_DEPTH = 192 };

/* If the innermost frames repeat those below them, returns how many they are; otherwise 0. */
static uint32_t repeated_frames(const Steps *steps, uint32_t stack, Address innermost) {
  Address frames[MAX_STACK_DEPTH + 1] = {innermost};
  uint32_t count = 1;
  for (; stack; stack = steps->stacks.items[stack - 1].below)
    frames[count++] = steps->stacks.items[stack - 1].return_address;
  return steps_repeated_prefix(frames, count);
}

static uint32_t new_stack(Steps *steps, uint32_t below, Address return_address) {
  uint32_t repeated = repeated_frames(steps, below, return_address);
  if (repeated) {
    for (; repeated > 1; repeated--)
      below = steps->stacks.items[below - 1].below;
    return below;
  }
  uint32_t depth = below ? steps->stacks.items[below - 1].depth + 1 : 1;
  if (depth > MAX_STACK_DEPTH)
    return steps_push(steps, 0, return_address);
  vec_push(&steps->arena, &steps->stacks, (Stack){return_address, below, depth});
  return steps->stacks.count;
}

uint32_t steps_push(Steps *steps, uint32_t stack, Address return_address) {
  uint64_t key = key_extend(stack, return_address);
  uint32_t pushed = (uint32_t)map_number(&steps->stack_by_key, key);
  if (!pushed) {
    pushed = new_stack(steps, stack, return_address);
    map_slot(&steps->arena, &steps->stack_by_key, key)->number = pushed;
  }
  return pushed;
}

bool steps_has_stack(const Steps *steps, uint32_t stack, Address return_address) {
  return map_find(&steps->stack_by_key, key_extend(stack, return_address));
}

uint32_t steps_repeated_prefix(const uint64_t *items, uint32_t count) {
  for (uint32_t length = 1; 2 * length <= count; length++) {
    uint32_t same = 0;
    while (same < length && items[same] == items[length + same])
      same++;
    if (same == length)
      return length;
  }
  return 0;
}

static uint64_t hash_of(const Step *step) {
  return ((step->start * 0x9e3779b97f4a7c15) ^ (step->end * 0xc2b2ae3d27d4eb4f) ^
          ((step->target + ((uint64_t)step->stack << 24)) * 0x165667b19e3779f9)) >>
         32;
}

/* This runs for every branch of a recording, so it has a table of its own, of four bytes a step. */
static uint32_t *entry_for(const Steps *steps, const Step *step) {
  for (uint64_t i = hash_of(step);; i++) {
    uint32_t *entry = &steps->table[i & (steps->table_size - 1)];
    const Step *other = *entry ? &steps->steps.items[*entry - 1] : NULL;
    if (!other ||
        (other->start == step->start && other->end == step->end && other->stack == step->stack &&
         other->target == step->target && other->kind == step->kind))
      return entry;
  }
}

void steps_add(Steps *steps, const Step *step) {
  if (!steps->table || steps->steps.count >= steps->table_size / 2) {
    steps->table_size = steps->table_size ? 4 * steps->table_size : 1024;
    steps->table = NEW_ARRAY(&steps->arena, uint32_t, steps->table_size);
    for (uint32_t i = 0; i < steps->steps.count; i++)
      *entry_for(steps, &steps->steps.items[i]) = i + 1;
  }
  uint32_t *entry = entry_for(steps, step);
  if (*entry) {
    uint64_t *count = &steps->steps.items[*entry - 1].count;
    *count = count_add(*count, step->count);
    return;
  }
  vec_push(&steps->arena, &steps->steps, *step);
  *entry = steps->steps.count;
}

void steps_add_many(Steps *steps, const Step *many, uint32_t count) {
  enum { AHEAD = 8 };
  for (uint32_t i = 0; i < count; i++) {
    if (steps->table && i + 2 * AHEAD < count) {
      uint32_t mask = steps->table_size - 1;
      __builtin_prefetch(&steps->table[hash_of(&many[i + 2 * AHEAD]) & mask]);
      uint32_t entry = steps->table[hash_of(&many[i + AHEAD]) & mask];
      const Step *likely = &steps->steps.items[entry ? entry - 1 : 0];
      __builtin_prefetch(&likely->start);
      __builtin_prefetch(&likely->count);
    }
    steps_add(steps, &many[i]);
  }
}

void steps_free(Steps *steps) {
  arena_free(&steps->arena);
  *steps = (Steps){0};
}
