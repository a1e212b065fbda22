#include "profile/analysis/llvm_overlap.h"

#include "profile/analysis/pairs.h"
#include "support/count.h"

#include <math.h>

/* An entry that both profiles have. Its weight is known only when all samples have been seen. */
typedef struct Match {
  double likeness, samples[2];
} Match;

typedef struct Tally {
  LlvmOverlap figures;
  bool nested;
  uint64_t hot_count[2];
  Total smaller_counts;
  Arena arena;
  VEC(Match) matches;
} Tally;

typedef struct Entry {
  Total samples[2];
  bool hot[2];
} Entry;

static void add_member(SetOverlap *sets, bool in_first, bool in_second) {
  sets->both += in_first && in_second;
  sets->only[0] += in_first && !in_second;
  sets->only[1] += in_second && !in_first;
}

static void tally_blocks(Tally *tally, NodePair nodes, Entry *entry) {
  pair_prefetch_children(nodes);
  RecordPair block;
  for (PairWalk walk = {0}; next_records(nodes, &walk, &block);) {
    bool hot[2];
    for (int side = 0; side < 2; side++) {
      hot[side] = block.count[side] >= tally->hot_count[side];
      entry->hot[side] |= hot[side];
      entry->samples[side] += block.count[side];
      if (!block.present[!side])
        tally->figures.unique_samples[side] += block.count[side];
    }
    add_member(&tally->figures.hot_blocks, hot[0], hot[1]);
    tally->smaller_counts += count_min(block.count[0], block.count[1]);
  }
  NodePair inlinees;
  for (PairWalk walk = {0}; tally->nested && next_children(nodes, &walk, &inlinees);)
    tally_blocks(tally, inlinees, entry);
}

/* How far apart the blocks' shares of their entry are, from 0 to 2. */
static double distance(const Tally *tally, NodePair nodes, const Match *match) {
  double sum = 0;
  RecordPair block;
  for (PairWalk walk = {0}; next_records(nodes, &walk, &block);)
    sum += fabs((block.count[0] ? (double)block.count[0] / match->samples[0] : 0) -
                (block.count[1] ? (double)block.count[1] / match->samples[1] : 0));
  NodePair inlinees;
  for (PairWalk walk = {0}; tally->nested && next_children(nodes, &walk, &inlinees);)
    sum += distance(tally, inlinees, match);
  return sum;
}

static void tally_entries(Tally *tally, NodePair nodes) {
  Entry entry = {0};
  tally_blocks(tally, nodes, &entry);
  bool listed[2];
  for (int side = 0; side < 2; side++) {
    listed[side] = nodes.side[side] && nodes.side[side]->sampled;
    tally->figures.samples[side] += entry.samples[side];
  }
  add_member(&tally->figures.entries, listed[0], listed[1]);
  add_member(&tally->figures.hot_entries, entry.hot[0], entry.hot[1]);
  if (listed[0] && listed[1]) {
    Match match = {.samples = {(double)entry.samples[0], (double)entry.samples[1]}};
    match.likeness = 1 - distance(tally, nodes, &match) / 2;
    vec_push(&tally->arena, &tally->matches, match);
  }
  NodePair callees;
  for (PairWalk walk = {0}; !tally->nested && next_children(nodes, &walk, &callees);)
    tally_entries(tally, callees);
}

static double similarity(const Tally *tally) {
  const Total *all = tally->figures.samples;
  double sum = 0;
  for (uint32_t i = 0; all[0] && all[1] && i < tally->matches.count; i++) {
    const Match *match = &tally->matches.items[i];
    double first = match->samples[0] / (double)all[0], second = match->samples[1] / (double)all[1];
    sum += match->likeness * (1 - fabs(first - second)) * (first + second) / 2;
  }
  return sum < 0 ? 0 : sum; /* rounding must not print as -0.000 */
}

LlvmOverlap llvm_overlap(const Profile *first, const Profile *second) {
  Tally tally = {
      .nested = first->kind.layout == LAYOUT_NESTED,
      .hot_count = {summary_hot_count(&first->summary), summary_hot_count(&second->summary)},
  };
  NodePair roots;
  for (PairWalk walk = {0}; next_roots(first, second, &walk, &roots);)
    tally_entries(&tally, roots);
  LlvmOverlap figures = tally.figures;
  figures.similarity = similarity(&tally);
  Total larger_counts = figures.samples[0] + figures.samples[1] - tally.smaller_counts;
  figures.sample_overlap = total_share(tally.smaller_counts, larger_counts);
  arena_free(&tally.arena);
  return figures;
}
