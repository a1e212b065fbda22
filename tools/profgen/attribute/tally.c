#include "tools/profgen/attribute/tally.h"

#include "support/count.h"

#include <string.h>

enum {
  /* Beyond the first, the price of a context doubles with each further share of steps. */
  FREE_STEPS = 60000,
  STEPS_PER_DOUBLING = 12000,
  /* The steps of a batch are looked up together, so that their cache misses overlap. */
  BATCH = 128,
  FIRST_CAPACITY = 1 << 12,
};

static Interest interest_in(const Tally *tally, CodeAddress address) {
  return (Interest)tally->interests[address >> GRANULE_BITS];
}

static uint32_t hash_of(uint32_t a, uint32_t b, uint32_t c, uint32_t d) {
  uint64_t sum =
      ((uint64_t)a << 32 | b) * 0x9e3779b97f4a7c15 + ((uint64_t)c << 32 | d) * 0xc2b2ae3d27d4eb4f;
  return (uint32_t)((sum ^ sum >> 32) * 0x165667b19e3779f9 >> 32);
}

/* --- Counts --- */

static uint32_t hash_step(TallyStep step) {
  return hash_of(step.from, step.start, step.stack, step.to);
}

static TallyCount *count_entry(const Tally *tally, TallyStep step, uint32_t hash) {
  for (uint32_t mask = tally->count_capacity - 1;; hash++) {
    TallyCount *entry = &tally->counts[hash & mask];
    if (memcmp(&entry->step, &step, sizeof step) == 0 || !entry->step.from)
      return entry;
  }
}

static void make_room_for_batch(Tally *tally) {
  TallyCount *old = tally->counts;
  uint32_t old_capacity = tally->count_capacity;
  if (tally->step_count + BATCH < old_capacity / 2)
    return;
  tally->count_capacity = old ? 2 * old_capacity : FIRST_CAPACITY;
  tally->counts = NEW_ARRAY(&tally->arena, TallyCount, tally->count_capacity);
  for (uint32_t i = 0; i < old_capacity; i++)
    if (old[i].step.from)
      *count_entry(tally, old[i].step, hash_step(old[i].step)) = old[i];
  if (old)
    arena_abandon(old, old_capacity * sizeof *old);
}

static void count_steps(Tally *tally, const TallyStep *steps, uint32_t count, uint64_t weight) {
  make_room_for_batch(tally);
  uint32_t hashes[BATCH];
  for (uint32_t i = 0; i < count; i++) {
    hashes[i] = hash_step(steps[i]);
    const TallyCount *entry = &tally->counts[hashes[i] & (tally->count_capacity - 1)];
    __builtin_prefetch(entry);
    __builtin_prefetch((const char *)(entry + 2) - 1);
  }
  for (uint32_t i = 0; i < count; i++) {
    TallyCount *entry = count_entry(tally, steps[i], hashes[i]);
    if (!entry->step.from) {
      entry->step = steps[i];
      tally->step_count++;
    }
    entry->count = count_add(entry->count, weight);
  }
}

/* --- Stacks --- */

static bool needs_callers(Tally *tally, CodeAddress address) {
  enum { NO = 1, YES };
  if (interest_in(tally, address) != INTEREST_CONTEXTS)
    return false;
  MapValue *answer = map_slot(&tally->arena, &tally->answers, address);
  if (!answer->number)
    answer->number = tally->needs_callers(tally->self, address) ? YES : NO;
  return answer->number == YES;
}

/* How often a call must have been seen to get a context. */
static int32_t price(const Tally *tally) {
  enum { MOST_DOUBLINGS = 28 };
  if (tally->step_count < FREE_STEPS)
    return 0;
  return 2 << count_min((tally->step_count - FREE_STEPS) / STEPS_PER_DOUBLING, MOST_DOUBLINGS);
}

/* A caller that was entered by a tail call may still have a stack that it does not need. */
static uint32_t push(Tally *tally, TraceEntry call, bool has_paid) {
  CodeAddress return_address = entry_return_address(call);
  uint32_t below =
      needs_callers(tally, (return_address - 1) & CODE_ADDRESS_MASK) ? tally->stack : 0;
  return has_paid || !below || steps_has_stack(&tally->stacks, below, return_address)
             ? steps_push(&tally->stacks, below, return_address)
             : 0;
}

static TallyCall *call_entry(const Tally *tally, CodeAddress from, CodeAddress to, uint32_t stack) {
  for (uint32_t i = hash_of(from, to, stack, 0), mask = tally->call_capacity - 1;; i++) {
    TallyCall *entry = &tally->calls[i & mask];
    if ((entry->from == from && entry->to == to && entry->stack == stack) || !entry->from)
      return entry;
  }
}

static void enlarge_calls(Tally *tally) {
  TallyCall *old = tally->calls;
  uint32_t old_capacity = tally->call_capacity;
  tally->call_capacity = old ? 2 * old_capacity : FIRST_CAPACITY;
  tally->calls = NEW_ARRAY(&tally->arena, TallyCall, tally->call_capacity);
  for (uint32_t i = 0; i < old_capacity; i++)
    if (old[i].from)
      *call_entry(tally, old[i].from, old[i].to, old[i].stack) = old[i];
  if (old)
    arena_abandon(old, old_capacity * sizeof *old);
}

static uint32_t stack_after_call(Tally *tally, TraceEntry entry, bool counts) {
  CodeAddress from = entry_from(entry), to = entry_to(entry);
  if (interest_in(tally, from) != INTEREST_CONTEXTS)
    return 0;
  if (tally->call_count >= tally->call_capacity / 2)
    enlarge_calls(tally);
  TallyCall *call = call_entry(tally, from, to, tally->stack);
  if (!call->from) {
    if (!counts)
      return needs_callers(tally, to) ? push(tally, entry, !price(tally)) : 0;
    *call = (TallyCall){from, to, tally->stack, needs_callers(tally, to) ? -1 : 0};
    tally->call_count++;
  } else if (call->callees < 0 && counts) {
    call->callees--;
  }
  if (call->callees == -1 || -call->callees > price(tally)) {
    uint32_t stack = push(tally, entry, -call->callees > price(tally));
    call->callees = stack ? (int32_t)stack : call->callees;
  }
  return call->callees > 0 ? (uint32_t)call->callees : 0;
}

/* The outer half of a stack that is too deep is forgotten. */
static void enter(Tally *tally, CodeAddress return_address, uint32_t stack) {
  if (tally->depth == TALLY_DEPTH) {
    tally->depth /= 2;
    memcpy(tally->frames, tally->frames + tally->depth, tally->depth * sizeof *tally->frames);
  }
  tally->frames[tally->depth++] = (TallyFrame){return_address, tally->stack};
  tally->stack = stack;
}

/* Code may drop return addresses, or go to one that no call has pushed. */
static void leave(Tally *tally, CodeAddress to) {
  while (tally->depth && tally->frames[tally->depth - 1].return_address != to)
    tally->depth--;
  tally->stack = tally->depth ? tally->frames[--tally->depth].callers : 0;
}

/* Returns how many frames follow the start. */
static uint32_t start(Tally *tally, CodeAddress at, const volatile TraceEntry *entries,
                      uint32_t count) {
  tally->depth = tally->stack = 0;
  uint32_t i = 0;
  for (; i < count; i++) {
    TraceEntry frame = entries[i];
    if (entry_kind(frame) != ENTRY_FRAME)
      break;
    CodeAddress call = (entry_from(frame) - 1) & CODE_ADDRESS_MASK;
    if (!needs_callers(tally, call))
      tally->stack = 0;
    enter(tally, entry_from(frame),
          interest_in(tally, call) == INTEREST_CONTEXTS ? push(tally, frame, !price(tally)) : 0);
  }
  if (!needs_callers(tally, at))
    tally->stack = 0;
  return i;
}

/* --- Traces --- */

static TallyStep step_to(const Tally *tally, CodeAddress from, CodeAddress to) {
  return (TallyStep){tally->at, from, to,
                     interest_in(tally, from) == INTEREST_CONTEXTS ? tally->stack : 0};
}

void tally_add(Tally *tally, const volatile TraceEntry *entries, uint32_t count, uint64_t weight) {
  TallyStep batch[BATCH];
  for (uint32_t i = 0; i < count;) {
    uint32_t batched = 0;
    while (i < count && batched < BATCH) {
      TraceEntry entry = entries[i++];
      CodeAddress from = entry_from(entry), to = entry_to(entry);
      unsigned kind = entry_kind(entry);
      batch[batched] = step_to(tally, from, to);
      bool is_wanted = interest_in(tally, from) != INTEREST_NONE;
      tally->at = to;
      if (kind == ENTRY_JUMP) {
        /* the stack stays */
      } else if (kind == ENTRY_RETURN) {
        leave(tally, to);
      } else if (kind >= ENTRY_CALL) {
        enter(tally, entry_return_address(entry), stack_after_call(tally, entry, weight));
      } else {
        i += start(tally, to, entries + i, count - i);
        is_wanted = false;
      }
      batched += is_wanted;
    }
    if (weight)
      count_steps(tally, batch, batched, weight);
  }
}

void tally_end(Tally *tally, CodeAddress end, uint64_t weight) {
  CodeAddress last = (end - 1) & CODE_ADDRESS_MASK;
  if (weight && end && tally->at && tally->at <= last && interest_in(tally, last) != INTEREST_NONE)
    count_steps(tally, (TallyStep[]){step_to(tally, last, NO_BRANCH)}, 1, weight);
  tally->at = tally->stack = tally->depth = 0;
}

void tally_clear(Tally *tally) {
  arena_free(&tally->arena);
  steps_free(&tally->stacks);
  tally->answers = (Map){0};
  tally->counts = NULL;
  tally->calls = NULL;
  tally->count_capacity = tally->step_count = tally->call_capacity = tally->call_count = 0;
}
