/* How well a profile fits some binaries, function by function. */
#ifndef AFDO_TOOLS_AFDO_INSPECT_FIT_H
#define AFDO_TOOLS_AFDO_INSPECT_FIT_H

#include "profile/analysis/function_totals.h"
#include "tools/profgen/binary/binary.h"

typedef VEC(Binary) BinaryList;

typedef enum FitKind { FIT_SAME, FIT_RENAMED, FIT_STALE, FIT_MISSING, FIT_KINDS } FitKind;

typedef struct FunctionFit {
  const Symbol *function;
  Total samples;
  Symbol new_name;  /* of FIT_RENAMED */
  bool has_changed; /* likewise: its checksum differs too */
} FunctionFit;

typedef VEC(FunctionFit) FunctionFits;

typedef struct Fit {
  FunctionFits functions[FIT_KINDS]; /* the hottest first */
  Total samples[FIT_KINDS];
  Total fitting; /* those whose code is the same, under either name */
} Fit;

/* A line-based profile has no checksums, so nothing in it is ever stale. The result points into the
 * profile and the binaries. */
bool fit_measure(Arena *arena, const FunctionTotals *totals, const BinaryList *binaries, Fit *fit,
                 Error *error);

#endif
