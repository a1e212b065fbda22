/* How close a program's inferred block counts are to the true ones. docs/reference/accuracy.md
 * defines the figures. */
#ifndef AFDO_TOOLS_AFDO_ACCURACY_BLOCK_OVERLAP_H
#define AFDO_TOOLS_AFDO_ACCURACY_BLOCK_OVERLAP_H

#include "profile/profile.h"
#include "tools/afdo/accuracy/block_counts.h"

typedef enum Side { SIDE_TRUE, SIDE_INFERRED, SIDE_COUNT } Side;

typedef struct PairedBlock {
  uint32_t probe, line;
  uint64_t count[SIDE_COUNT];
} PairedBlock;

typedef struct PairedFunction {
  Symbol symbol; /* its number is the function's index here */
  Str file;
  bool has_truth; /* the instrumentation profile has it, with this CFG */
  double total[SIDE_COUNT];
  VEC(PairedBlock) blocks;
} PairedFunction;

/* Zero all but the arena. */
typedef struct Pairing {
  Arena *arena;
  VEC(PairedFunction) functions;
  Map shared; /* by GUID: one more than the index of a function that many modules may have */
} Pairing;

/* Adds two annotations of one module, and keeps nothing of them. */
void pairing_add(Pairing *pairing, const ModuleCounts *truth, const ModuleCounts *inferred);

typedef struct BlockRow {
  const PairedFunction *function;
  const PairedBlock *block;
  double share[SIDE_COUNT], difference; /* of the program */
} BlockRow;

typedef struct FunctionRow {
  const PairedFunction *function;
  double share[SIDE_COUNT], within;
  double loss; /* what it takes from BlockOverlap.by_function[SIDE_TRUE] */
} FunctionRow;

typedef struct BlockOverlap {
  double by_function[SIDE_COUNT]; /* by the side that weights the functions */
  double whole_program;
  double total[SIDE_COUNT];
  uint32_t function_count, block_count; /* compared, in functions that ran on either side */
  /* Functions with inferred counts and no true ones, which are in none of the above. */
  uint32_t unmatched_count;
  double unmatched_share;
  const PairedFunction *hottest_unmatched;
  VEC(BlockRow) blocks; /* the worst first */
  VEC(FunctionRow) functions;
} BlockOverlap;

/* Lists up to `limit` rows of each kind. The result points into the pairing. */
BlockOverlap block_overlap(const Pairing *pairing, uint32_t limit);

#endif
