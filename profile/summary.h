/* The distribution of a profile's counts, from which everything learns what "hot" means. */
#ifndef AFDO_PROFILE_SUMMARY_H
#define AFDO_PROFILE_SUMMARY_H

#include "support/vec.h"

#include <stdbool.h>

/* Cut-offs are in millionths of all samples. These two are also where LLVM's passes draw the lines
 * of hot and cold, so that they and the inliner agree. */
enum { CUTOFF_SCALE = 1000000, HOT_CUTOFF = 990000, COLD_CUTOFF = 999999 };

/* The `record_count` largest counts, the least of them `min_count`, reach `cutoff`. */
typedef struct SummaryEntry {
  uint32_t cutoff;
  uint64_t min_count, record_count;
} SummaryEntry;

typedef struct Summary {
  uint64_t total_count, max_count, max_head_count, record_count, function_count;
  VEC(SummaryEntry) entries; /* by cut-off, up to COLD_CUTOFF at least */
} Summary;

struct Profile;

/* Sets the profile's summary from its tree. A function's contexts are added up first, or splitting
 * a hot function into many contexts would lower every threshold. */
void profile_summarize(struct Profile *profile);

Summary summary_copy(Arena *arena, const Summary *summary);

/* The least of the counts that reach a cut-off. Never zero. */
uint64_t summary_count_at(const Summary *summary, uint32_t cutoff);

static inline uint64_t summary_hot_count(const Summary *summary) {
  return summary_count_at(summary, HOT_CUTOFF);
}

#endif
