#include "profile/merge.h"

#include "profile/values.h"
#include "support/count.h"

/* Inserting more items than this, one by one, takes longer than sorting them in. */
enum { FEW_ITEMS = 64 };

typedef struct Addition {
  Arena *arena;
  uint64_t weight;
  const Symbol *const *symbols;
} Addition;

static int compare_targets(const void *a, const void *b) {
  return ORDER(((const CallTarget *)a)->callee->guid, ((const CallTarget *)b)->callee->guid);
}

static int compare_records(const void *a, const void *b) {
  return location_compare(((const Record *)a)->at, ((const Record *)b)->at);
}

/* Sorts a vector, and keeps the first of equal items with the sum of their counts. `on_equal` can
 * see that one as `kept`, and the other as `item`. */
#define NORMALIZE(vec, compare, on_equal)                                                          \
  do {                                                                                             \
    uint32_t length = 1;                                                                           \
    while (length < (vec)->count && compare(&(vec)->items[length - 1], &(vec)->items[length]) < 0) \
      length++;                                                                                    \
    if (length >= (vec)->count)                                                                    \
      break;                                                                                       \
    vec_sort(vec, compare);                                                                        \
    __typeof__((vec)->items) kept = (vec)->items;                                                  \
    for (__typeof__(kept) item = kept + 1; item < (vec)->items + (vec)->count; item++) {           \
      if (compare(kept, item) != 0) {                                                              \
        *++kept = *item;                                                                           \
        continue;                                                                                  \
      }                                                                                            \
      kept->count = count_add(kept->count, item->count);                                           \
      on_equal;                                                                                    \
    }                                                                                              \
    (vec)->count = (uint32_t)(kept - (vec)->items) + 1;                                            \
  } while (0)

static void join_targets(Arena *arena, CallTargets *into, const CallTargets *from) {
  if (!into->count)
    *into = *from;
  else
    for (uint32_t i = 0; i < from->count; i++)
      vec_push(arena, into, from->items[i]);
}

static void normalize_targets(CallTargets *targets) {
  NORMALIZE(targets, compare_targets, (void)0);
}

static void normalize_values(ValueCounts *values) {
  NORMALIZE(values, compare_values, (void)0);
}

void node_normalize(Arena *arena, Node *node) {
  NORMALIZE(&node->body, compare_records, join_targets(arena, &kept->targets, &item->targets));
  for (uint32_t i = 0; i < node->body.count; i++)
    normalize_targets(&node->body.items[i].targets);
  if (node->values)
    normalize_values(node->values);
}

void node_append_value(Arena *arena, Node *node, ValueCount seen) {
  if (!node->values)
    node->values = NEW(arena, ValueCounts);
  vec_push(arena, node->values, seen);
}

static const Symbol *own(const Addition *addition, const Symbol *symbol) {
  return addition->symbols ? addition->symbols[symbol->number] : symbol;
}

static void add_weighted(uint64_t *sum, uint64_t count, const Addition *addition) {
  *sum = count_add(*sum, count_multiply(count, addition->weight));
}

static void add_record(const Addition *addition, Record *into, const Record *from) {
  add_weighted(&into->count, from->count, addition);
  if (!from->targets.count)
    return;
  bool was_empty = !into->targets.count, appends = was_empty || from->targets.count > FEW_ITEMS;
  if (appends)
    vec_reserve(addition->arena, &into->targets, from->targets.count);
  for (uint32_t i = 0; i < from->targets.count; i++) {
    const Symbol *callee = own(addition, from->targets.items[i].callee);
    if (appends)
      into->targets.items[into->targets.count++] = (CallTarget){callee, 0};
    CallTarget *target = appends ? &into->targets.items[into->targets.count - 1]
                                 : record_target(addition->arena, into, callee);
    add_weighted(&target->count, from->targets.items[i].count, addition);
  }
  if (appends && !was_empty)
    normalize_targets(&into->targets);
}

/* Adds the missing records in one pass from the end, so each of the others moves once at most. */
static void make_records(Arena *arena, Node *into, const Node *from) {
  uint32_t missing = 0;
  for (uint32_t i = 0; i < from->body.count; i++) {
    Location at = from->body.items[i].at;
    bool is_there = i < into->body.count && into->body.items[i].at.id == at.id &&
                    into->body.items[i].at.discriminator == at.discriminator;
    missing += !is_there && (!into->body.count || !node_find_record(into, at));
  }
  if (!missing)
    return;
  vec_reserve(arena, &into->body, missing);
  Record *records = into->body.items;
  uint32_t ours = into->body.count, theirs = from->body.count, end = ours + missing;
  into->body.count = end;
  while (end > ours) {
    Location at = from->body.items[theirs - 1].at;
    int order = ours ? location_compare(records[ours - 1].at, at) : -1;
    records[--end] = order < 0 ? (Record){.at = at} : records[--ours];
    theirs -= order <= 0;
  }
}

static void add_body(const Addition *addition, Node *into, const Node *from) {
  make_records(addition->arena, into, from);
  for (uint32_t i = 0; i < from->body.count; i++) {
    const Record *source = &from->body.items[i];
    add_record(addition, node_record_near(addition->arena, into, source->at, i), source);
  }
}

/* A function's nodes mostly have the same values, so one walk along both finds nearly all. */
static void add_values(const Addition *addition, Node *into, ValueSpan from) {
  if (!into->values) {
    into->values = NEW(addition->arena, ValueCounts);
    vec_reserve(addition->arena, into->values, from.count);
  }
  ValueCounts *sums = into->values;
  uint32_t known = sums->count, next = 0;
  bool walks = from.count > FEW_ITEMS || from.count >= known / FEW_ITEMS;
  for (uint32_t i = 0; i < from.count; i++) {
    ValueCount seen = from.items[i];
    seen.count = count_multiply(seen.count, addition->weight);
    if (seen.kind == VALUE_VTABLE)
      seen.vtable = own(addition, seen.vtable);
    if (!walks) {
      node_add_value(addition->arena, into, seen);
      continue;
    }
    while (next < known && compare_values(&sums->items[next], &seen) < 0)
      next++;
    if (next < known && compare_values(&sums->items[next], &seen) == 0)
      sums->items[next].count = count_add(sums->items[next].count, seen.count);
    else
      vec_push(addition->arena, sums, seen);
  }
  if (walks)
    normalize_values(sums);
}

void node_add_samples(Arena *arena, Node *into, const Node *from, uint64_t weight,
                      const Symbol *const *symbols) {
  Addition addition = {arena, weight, symbols};
  into->sampled |= from->sampled;
  into->inlined |= from->inlined;
  into->recovered |= from->recovered;
  into->attributes |= from->attributes;
  add_weighted(&into->total, from->total, &addition);
  add_weighted(&into->head, from->head, &addition);
  if (from->body.count)
    add_body(&addition, into, from);
  if (node_values(from).count)
    add_values(&addition, into, node_values(from));
}

const Symbol *const *profile_start_copy(Profile *copy, const Profile *original) {
  copy->kind = original->kind;
  copy->quality = original->quality;
  const Symbol **symbols = NEW_ARRAY(&copy->arena, const Symbol *, original->symbols.count);
  for (uint32_t i = 0; i < original->symbols.count; i++)
    symbols[i] =
        profile_symbol(copy, original->symbols.items[i]->guid, original->symbols.items[i]->name);
  for (uint32_t i = 0; i < original->binary_symbols.count; i++)
    vec_push(&copy->arena, &copy->binary_symbols,
             str_copy(&copy->arena, original->binary_symbols.items[i]));
  return symbols;
}
