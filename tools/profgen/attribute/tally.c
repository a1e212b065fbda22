#include "tools/profgen/attribute/tally.h"

#include "profile/values.h"
#include "support/count.h"

#include <string.h>

enum {
  /* Beyond the first, the price of a context doubles with each further share of steps. */
  FREE_STEPS = 60000,
  STEPS_PER_DOUBLING = 12000,
  /* The steps of a batch are looked up together, so that their cache misses overlap. */
  BATCH = 128,
  FIRST_CAPACITY = 1 << 12,
  /* The predictor sees one branch in so many, in stretches of this length. On Duktape, a branch
   * costs it five times as much as all the rest of the tally. */
  PREDICTED_PARTS = 16,
  PREDICTED_BRANCHES = 509,
  PREDICTOR_PERIOD = PREDICTED_PARTS * PREDICTED_BRANCHES,
};

static Interest interest_in(const Tally *tally, CodeAddress address) {
  return (Interest)tally->interests[address >> GRANULE_BITS];
}

/* Two keys collide about as often as two GUIDs. */
static uint64_t key_of_pair(uint64_t a, uint64_t b) {
  __uint128_t product = (__uint128_t)(a ^ 0x9e3779b97f4a7c15) * (b ^ 0xc2b2ae3d27d4eb4f);
  return (uint64_t)product + (uint64_t)(product >> 64);
}

static uint64_t word_of(TraceEntry entry) {
  return (uint64_t)entry.to << 32 | entry.from;
}

static TraceEntry entry_of(uint64_t word) {
  return (TraceEntry){(uint32_t)word, (uint32_t)(word >> 32)};
}

/* --- Counts --- */

static TallyCount *first_place(const Tally *tally, uint64_t key) {
  return &tally->counts[key >> 32 & (tally->count_capacity - 1)];
}

static TallyCount *count_entry(const Tally *tally, uint64_t key) {
  TallyCount *entry = first_place(tally, key);
  while (entry->key != key && entry->key)
    entry = entry + 1 == tally->counts + tally->count_capacity ? tally->counts : entry + 1;
  return entry;
}

uint64_t tally_count(const Tally *tally, const TallyStep *step) {
  return count_entry(tally, step->key)->count;
}

/* A second probe is a mispredicted branch, so the table is kept sparse. */
static void make_room_for_batch(Tally *tally) {
  TallyCount *old = tally->counts;
  uint32_t old_capacity = tally->count_capacity;
  if (tally->key_count + BATCH < old_capacity / 4)
    return;
  tally->count_capacity = old ? 2 * old_capacity : FIRST_CAPACITY;
  tally->counts = NEW_ARRAY(&tally->arena, TallyCount, tally->count_capacity);
  for (uint32_t i = 0; old && i < old_capacity; i++)
    if (old[i].key)
      *count_entry(tally, old[i].key) = old[i];
  if (old)
    arena_abandon(old, old_capacity * sizeof *old);
}

/* A step as the loop over a trace leaves it: its branch, and then its start and its stack. */
typedef struct Pending {
  uint64_t key, branch, origin;
} Pending;

/* Code of no interest has keys too, as that takes less time than to test each branch. */
__attribute__((noinline)) static TallyCount *find_or_add(Tally *tally, const Pending *pending,
                                                         bool is_branch) {
  TallyCount *entry = count_entry(tally, pending->key);
  if (entry->key)
    return entry;
  entry->key = pending->key;
  tally->key_count++;
  TraceEntry branch = entry_of(pending->branch);
  if (interest_in(tally, entry_from(branch)) != INTEREST_NONE) /* a start is from 0 */
    vec_push(&tally->arena, &tally->steps,
             (TallyStep){pending->key, (CodeAddress)(pending->origin >> 32) & CODE_ADDRESS_MASK,
                         entry_from(branch), is_branch ? entry_to(branch) : NO_BRANCH,
                         (uint32_t)pending->origin});
  return entry;
}

static void count_batch(Tally *tally, const Pending *pending, const Pending *end, uint64_t weight) {
  TallyCount *counts = tally->counts;
  uint64_t mask = tally->count_capacity - 1;
  for (; pending < end; pending++) {
    TallyCount *entry = &counts[pending->key >> 32 & mask];
    if (entry->key != pending->key)
      entry = find_or_add(tally, pending, true);
    entry->count += weight;
  }
}

/* The predictor sees one stretch of each period, which starts by filling its history. */
static void predict_batch(Tally *tally, const Pending *pending, const Pending *end,
                          uint64_t weight) {
  uint32_t phase = tally->phase;
  tally->phase = (phase + (uint32_t)(end - pending)) % PREDICTOR_PERIOD;
  if (phase > tally->phase) {
    pending += PREDICTOR_PERIOD - phase;
    phase = 0;
  }
  for (; pending < end && phase < PREDICTOR_HISTORY + PREDICTED_BRANCHES; pending++, phase++) {
    CodeAddress start = (CodeAddress)(pending->origin >> 32) & CODE_ADDRESS_MASK;
    CodeAddress from = entry_from(entry_of(pending->branch)), missed[PREDICTOR_MOST_MISSES];
    if (phase < PREDICTOR_HISTORY || interest_in(tally, from) != INTEREST_CONTEXTS) {
      predictor_pass(&tally->predictor, from);
      continue;
    }
    for (uint32_t i = predictor_run(&tally->predictor, start, from, missed); i--;)
      steps_add(&tally->stacks,
                &(Step){VALUE_MISPREDICTION, missed[i], missed[i] - start,
                        (uint32_t)pending->origin, STEP_VALUE, weight * PREDICTED_PARTS});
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
  if (tally->key_count < FREE_STEPS)
    return 0;
  return 2 << count_min((tally->key_count - FREE_STEPS) / STEPS_PER_DOUBLING, MOST_DOUBLINGS);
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

static inline TallyCall *call_entry(const Tally *tally, CodeAddress from, CodeAddress to,
                                    uint32_t stack) {
  for (uint32_t i = (uint32_t)(key_of_pair((uint64_t)to << 32 | from, stack) >> 32),
                mask = tally->call_capacity - 1;
       ; i++) {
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
  for (uint32_t i = 0; old && i < old_capacity; i++)
    if (old[i].from)
      *call_entry(tally, old[i].from, old[i].to, old[i].stack) = old[i];
  if (old)
    arena_abandon(old, old_capacity * sizeof *old);
}

__attribute__((noinline)) static uint32_t weigh_call(Tally *tally, TraceEntry entry, bool counts) {
  CodeAddress from = entry_from(entry), to = entry_to(entry);
  if (interest_in(tally, from) != INTEREST_CONTEXTS)
    return 0;
  if (tally->call_count >= tally->call_capacity / 4)
    enlarge_calls(tally);
  TallyCall *call = call_entry(tally, from, to, tally->stack);
  if (!call->from && !counts)
    return needs_callers(tally, to) ? push(tally, entry, !price(tally)) : 0;
  if (!call->from) {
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

static uint32_t stack_after_call(Tally *tally, TraceEntry entry, bool counts) {
  const TallyCall *call = call_entry(tally, entry_from(entry), entry_to(entry), tally->stack);
  return call->from && call->callees >= 0 ? (uint32_t)call->callees
                                          : weigh_call(tally, entry, counts);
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
__attribute__((noinline)) static uint32_t
start(Tally *tally, CodeAddress at, const volatile TraceEntry *entries, uint32_t count) {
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

/* Follows an entry that is no jump. Returns how many more it has used. */
static uint32_t change_stack(Tally *tally, TraceEntry entry, const volatile TraceEntry *rest,
                             uint32_t count, bool counts) {
  unsigned kind = entry_kind(entry);
  if (kind == ENTRY_RETURN)
    leave(tally, entry_to(entry));
  else if (kind >= ENTRY_CALL)
    enter(tally, entry_return_address(entry), stack_after_call(tally, entry, counts));
  else
    return start(tally, entry_to(entry), rest, count);
  return 0;
}

void tally_add(Tally *tally, const volatile TraceEntry *entries, uint32_t count, uint64_t weight) {
  const uint64_t kind_bits = ~word_of(entry_make(0, CODE_ADDRESS_MASK, CODE_ADDRESS_MASK));
  const uint64_t to_bits = word_of(entry_make(0, 0, CODE_ADDRESS_MASK));
  const volatile TraceEntry *end = entries + count;
  if (!tally->calls)
    enlarge_calls(tally);
  uint64_t at = (uint64_t)tally->at << 32, stack = tally->stack;
  while (entries < end) {
    make_room_for_batch(tally);
    const TallyCount *counts = tally->counts;
    const uint64_t mask = tally->count_capacity - 1;
    Pending batch[BATCH], *next = batch;
    for (const volatile TraceEntry *last = end - entries > BATCH ? entries + BATCH : end;
         entries < last;) {
      uint64_t branch = word_of(*entries++), key = key_of_pair(branch, at | stack);
      *next++ = (Pending){key, branch, at | stack};
      __builtin_prefetch(&counts[key >> 32 & mask]);
      at = branch & to_bits;
      if (branch & kind_bits) {
        entries +=
            change_stack(tally, entry_of(branch), entries, (uint32_t)(end - entries), weight);
        stack = tally->stack;
      }
    }
    if (weight) {
      count_batch(tally, batch, next, weight);
      predict_batch(tally, batch, next, weight);
    }
  }
  tally->at = (CodeAddress)(at >> 32);
}

void tally_add_value(Tally *tally, CodeAddress at, ValueKind kind, uint64_t value,
                     uint64_t weight) {
  if (weight && interest_in(tally, at) != INTEREST_NONE)
    steps_add(&tally->stacks, &(Step){kind, at, value, tally->stack, STEP_VALUE, weight});
}

void tally_end(Tally *tally, CodeAddress end, uint64_t weight) {
  CodeAddress last = (end - 1) & CODE_ADDRESS_MASK;
  if (weight && end && tally->at && tally->at <= last) {
    uint64_t branch = word_of(entry_make(ENTRY_START, last, 0)),
             origin = (uint64_t)tally->at << 32 | tally->stack;
    make_room_for_batch(tally);
    find_or_add(tally, &(Pending){key_of_pair(branch, origin), branch, origin}, false)->count +=
        weight;
  }
  tally->at = tally->stack = tally->depth = 0;
}

uint64_t tally_size(const Tally *tally) {
  return count_max(count_max(tally->key_count + tally->stacks.steps.count, tally->call_count),
                   count_max(tally->stacks.stack_by_key.count, tally->answers.count));
}

void tally_clear(Tally *tally) {
  arena_free(&tally->arena);
  steps_free(&tally->stacks);
  tally->answers = (Map){0};
  tally->counts = NULL;
  tally->calls = NULL;
  tally->steps = (__typeof__(tally->steps)){0};
  tally->count_capacity = tally->key_count = tally->call_capacity = tally->call_count = 0;
}
