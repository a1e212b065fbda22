/* How alike two profiles are, whatever their scale.
 *
 * Each block has a share of its profile's samples. The profiles are as alike as the sum, over all
 * blocks, of the smaller of the two shares. Fractions run from 0 to 1, and arrays of two are for
 * the first profile and the second. */
#ifndef AFDO_PROFILE_ANALYSIS_OVERLAP_H
#define AFDO_PROFILE_ANALYSIS_OVERLAP_H

#include "profile/analysis/llvm_overlap.h"
#include "support/error.h"

typedef struct FunctionOverlap {
  const Symbol *function; /* from a profile that has its name, if one does */
  double difference;      /* what it takes from Overlap.alike */
  double share[2];
  double alike; /* as if it were the whole program, with its contexts added up */
  bool changed; /* its checksums differ, so its blocks have nothing in common */
} FunctionOverlap;

typedef struct Overlap {
  FunctionTotals totals[2];
  bool same_layout;   /* flat, nested or context. If so, `alike` is by context. */
  double alike;       /* the headline */
  double by_function; /* with each function's contexts added up */
  uint32_t changed_count;
  double changed_share[2];
  VEC(FunctionOverlap) functions; /* that differ, the largest difference first */
  bool has_llvm;                  /* LLVM compares a context profile only with another */
  LlvmOverlap llvm;
} Overlap;

/* Lists at most `limit` functions. Fails if a profile has no samples, or only one has probes;
 * `paths` name them in the error. Both go through profile_remove_copies(). */
bool profile_overlap(Arena *arena, Profile profiles[2], const char *const paths[2], uint32_t limit,
                     Overlap *overlap, Error *error);

#endif
