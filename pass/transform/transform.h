/* The table of transformations, and what each is given.
 *
 * For each function, callers first, the rows run in order. Any of them can ask for the function's
 * counts, and after the last, those are written into the IR.
 * docs/internals/adding-a-transformation.md has an example. */
#ifndef AFDO_PASS_TRANSFORM_TRANSFORM_H
#define AFDO_PASS_TRANSFORM_TRANSFORM_H

#include "pass/report/log.h"
#include "pass/session/options.h"
#include "pass/transform/counts.h"
#include "pass/transform/frame_budget.h"

/* A row for each. Its file defines NAME_transformation. */
#define TRANSFORMATIONS(ROW)                                                                       \
  ROW(inline)                                                                                      \
  ROW(promote)                                                                                     \
  ROW(vtable_guard)                                                                                \
  ROW(edge_counts)                                                                                 \
  ROW(unpredictable)                                                                               \
  ROW(memop_size)                                                                                  \
  ROW(goto_dispatch)                                                                               \
  ROW(switch_dispatch)                                                                             \
  ROW(clone_merges)                                                                                \
  ROW(cold_thunks)

/* What holds for all of a module's functions. */
typedef struct TransformSettings {
  ShimAnalyses *analyses;
  Phase phase;
  bool optimizing;
  bool link_will_reload; /* it will apply the profile again, to all of this code */
  bool keeps_probes;     /* the binary is to be recorded again by them */
  bool is_neutral;       /* the option `unsampled` */
  InlinePolicy policy;
  const char *disabled; /* the option `disable`, or NULL */
  const char *enabled;  /* likewise `enable` */
} TransformSettings;

/* One function, while it is transformed. */
typedef struct Transform {
  const TransformSettings *settings;
  LLVMValueRef function;
  Arena *arena; /* freed after this function */
  FunctionProfile *profiled;
  DecisionLog *log;
  FunctionOutcome *outcome;
  FrameBudget *frame_budget;
  FunctionCounts *counts; /* NULL until they are asked for */
} Transform;

typedef struct Transformation {
  Action action;
  /* Returns whether it changed blocks, edges or calls, after which counts are inferred afresh. It
   * is NULL if the inliner's queue says when the transformation acts. */
  bool (*run)(Transform *transform);
  /* It also runs at a link on a function without samples of its own, and must not ask for counts.
   */
  bool needs_no_counts;
  bool is_optional; /* it runs only if `enable` names it */
} Transformation;

#define DECLARE_TRANSFORMATION(name) extern const Transformation name##_transformation;
TRANSFORMATIONS(DECLARE_TRANSFORMATION)

/* The function's counts, as its code is now. */
const FunctionCounts *transform_counts(Transform *transform);

bool transform_is_hot(const Transform *transform, uint64_t count);

/* Whether this is the last load before code is generated for speed, on x86-64 Linux. */
bool transform_precedes_fast_x86_64(const Transform *transform);

bool transform_is_enabled(const TransformSettings *settings, const Transformation *transformation);

/* Fails if `enable` or `disable` has a name that is not a transformation's. */
bool transform_check_names(Arena *arena, const Options *options, Error *error);

/* Runs the rows that apply to the function. */
void transform_run_all(Transform *transform);

#endif
