/* The figures of `llvm-profdata overlap --sample`, for those who have thresholds or history in
 * them. They keep its faults, which docs/reference/inspecting.md lists, but do not overflow.
 *
 * An entry is what a file lists at its top level: a context, or a function with its inlinees. */
#ifndef AFDO_PROFILE_ANALYSIS_LLVM_OVERLAP_H
#define AFDO_PROFILE_ANALYSIS_LLVM_OVERLAP_H

#include "profile/analysis/function_totals.h"

/* How two sets meet. */
typedef struct SetOverlap {
  uint64_t both, only[2];
} SetOverlap;

static inline double set_overlap_share(SetOverlap sets) {
  return total_share(sets.both, (Total)sets.both + sets.only[0] + sets.only[1]);
}

typedef struct LlvmOverlap {
  double similarity, sample_overlap;
  Total samples[2];
  Total unique_samples[2]; /* where the other profile has no record */
  SetOverlap entries, hot_entries, hot_blocks;
} LlvmOverlap;

/* The profiles have the same ProfileKind.layout. */
LlvmOverlap llvm_overlap(const Profile *first, const Profile *second);

#endif
