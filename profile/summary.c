#include "profile/summary.h"

#include "profile/profile.h"
#include "support/count.h"

static const uint32_t CUTOFFS[] = {10000,  100000, 200000, 300000, 400000, 500000, 600000, 700000,
                                   800000, 900000, 950000, 990000, 999000, 999900, 999990, 999999};

typedef VEC(uint64_t) Counts;

static void add_records(Arena *arena, const Node *node, Counts *counts) {
  for (uint32_t i = 0; i < node->body.count; i++)
    vec_push(arena, counts, node->body.items[i].count);
  for (uint32_t i = 0; i < node->children.count; i++)
    if (!(node->children.items[i]->attributes & ATTRIBUTE_COPIED_TO_BASE))
      add_records(arena, node->children.items[i], counts);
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

static void flatten(const Profile *profile, Profile *flat) {
  Nodes nodes = profile_nodes(&flat->arena, profile);
  for (uint32_t i = 0; i < nodes.count; i++) {
    const Node *node = nodes.items[i];
    if (!node->sampled)
      continue;
    Node *sum = profile_root(flat, profile_symbol(flat, node->function->guid, (Str){0}));
    sum->head = count_add(sum->head, node->head);
    for (uint32_t r = 0; r < node->body.count; r++) {
      Record *record = node_record(flat, sum, node->body.items[r].at);
      record->count = count_add(record->count, node->body.items[r].count);
    }
  }
}

void profile_summarize(Profile *profile) {
  Profile scratch = {0};
  const Nodes *functions = &profile->roots;
  if (profile->kind.layout == LAYOUT_CONTEXT) {
    flatten(profile, &scratch);
    functions = &scratch.roots;
  }

  Summary summary = {.function_count = functions->count};
  Counts counts = {0};
  for (uint32_t i = 0; i < functions->count; i++) {
    summary.max_head_count = count_max(summary.max_head_count, functions->items[i]->head);
    add_records(&scratch.arena, functions->items[i], &counts);
  }
  vec_sort(&counts, compare_counts_descending);
  for (uint32_t i = 0; i < counts.count; i++)
    summary.total_count = count_add(summary.total_count, counts.items[i]);
  summary.record_count = counts.count;
  summary.max_count = counts.count ? counts.items[0] : 0;
  add_entries(&profile->arena, &counts, &summary);
  profile->summary = summary;
  profile_free(&scratch);
}

uint64_t summary_count_at(const Summary *summary, uint32_t cutoff) {
  for (uint32_t i = 0; i < summary->entries.count; i++)
    if (summary->entries.items[i].cutoff >= cutoff)
      return count_max(summary->entries.items[i].min_count, 1);
  return UINT64_MAX;
}
