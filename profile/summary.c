#include "profile/summary.h"

#include "profile/profile.h"
#include "support/count.h"

static const uint32_t CUTOFFS[] = {10000,  100000, 200000, 300000, 400000, 500000, 600000, 700000,
                                   800000, 900000, 950000, 990000, 999000, 999900, 999990, 999999};

typedef VEC(uint64_t) Counts;

/* Returns how many records there are. Most have a count of zero, which need not be sorted. */
static uint64_t add_records(Arena *arena, const Node *node, Counts *counts) {
  uint64_t records = node->body.count;
  for (uint32_t i = 0; i < node->body.count; i++)
    if (node->body.items[i].count)
      vec_push(arena, counts, node->body.items[i].count);
  for (uint32_t i = 0; i < node->children.count; i++)
    if (!(node->children.items[i]->attributes & ATTRIBUTE_COPIED_TO_BASE))
      records += add_records(arena, node->children.items[i], counts);
  return records;
}

static void add_entries(Arena *arena, const Counts *sorted, Summary *summary) {
  uint64_t sum = 0, least = 0;
  uint32_t used = 0;
  for (size_t i = 0; i < COUNT_OF(CUTOFFS); i++) {
    uint64_t goal = count_scale(summary->total_count, CUTOFFS[i], CUTOFF_SCALE);
    while (used < sorted->count && (sum < goal || (used && sorted->items[used] == least))) {
      least = sorted->items[used++];
      sum = count_add(sum, least);
    }
    vec_push(arena, &summary->entries, (SummaryEntry){CUTOFFS[i], least, used});
  }
}

typedef struct Flattener {
  Arena *arena;
  Node *sums; /* by the number of the function's symbol */
} Flattener;

static bool flatten(void *self, const Node *node) {
  const Flattener *flattener = self;
  if (node->parent && node->attributes & ATTRIBUTE_COPIED_TO_BASE)
    return false;
  if (!node->sampled)
    return true;
  Node *sum = &flattener->sums[node->function->number];
  if (!sum->sampled)
    vec_reserve(flattener->arena, &sum->body, node->body.count);
  sum->sampled = true;
  sum->head = count_add(sum->head, node->head);
  for (uint32_t i = 0; i < node->body.count; i++) {
    Record *record = node_record_near(flattener->arena, sum, node->body.items[i].at, i);
    record->count = count_add(record->count, node->body.items[i].count);
  }
  return true;
}

void profile_summarize(Profile *profile) {
  Arena scratch = {0};
  Nodes flat = {0};
  const Nodes *functions = &profile->roots;
  if (profile->kind.layout == LAYOUT_CONTEXT) {
    Flattener flattener = {&scratch, NEW_ARRAY(&scratch, Node, profile->symbols.count)};
    profile_visit(profile, flatten, &flattener);
    for (uint32_t i = 0; i < profile->symbols.count; i++)
      if (flattener.sums[i].sampled)
        vec_push(&scratch, &flat, &flattener.sums[i]);
    functions = &flat;
  }

  Summary summary = {.function_count = functions->count};
  Counts counts = {0};
  for (uint32_t i = 0; i < functions->count; i++) {
    summary.max_head_count = count_max(summary.max_head_count, functions->items[i]->head);
    summary.record_count += add_records(&scratch, functions->items[i], &counts);
  }
  vec_sort(&counts, compare_counts_descending);
  for (uint32_t i = 0; i < counts.count; i++)
    summary.total_count = count_add(summary.total_count, counts.items[i]);
  summary.max_count = counts.count ? counts.items[0] : 0;
  add_entries(&profile->arena, &counts, &summary);
  profile->summary = summary;
  arena_free(&scratch);
}

Summary summary_copy(Arena *arena, const Summary *summary) {
  Summary copy = *summary;
  copy.entries = (__typeof__(copy.entries)){0};
  for (uint32_t i = 0; i < summary->entries.count; i++)
    vec_push(arena, &copy.entries, summary->entries.items[i]);
  return copy;
}

uint64_t summary_count_at(const Summary *summary, uint32_t cutoff) {
  for (uint32_t i = 0; i < summary->entries.count; i++)
    if (summary->entries.items[i].cutoff >= cutoff)
      return count_max(summary->entries.items[i].min_count, 1);
  return UINT64_MAX;
}
