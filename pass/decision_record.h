/* One module's decisions as a JSON file, for the `report-dir` option. docs/plugin.md has its keys.
 *
 * Use it in order: start; then for each function its verdicts, if any, and itself; then write. */
#ifndef AFDO_PASS_DECISION_RECORD_H
#define AFDO_PASS_DECISION_RECORD_H

#include "inliner/verdict.h"
#include "pass/plugin.h"
#include "profile/stale/edits.h"
#include "support/error.h"

typedef struct DecisionRecord DecisionRecord;

typedef struct FunctionOutcome {
  Str name;
  bool annotated, stale; /* it has samples that fit no code */
  const Rename *rename;  /* either may be NULL */
  const Match *match;
  uint64_t entry_count, size_before, size_after, cap;
} FunctionOutcome;

DecisionRecord *record_start(Arena *arena, const PassRun *run, const char *profile_path,
                             uint64_t hot_count);
void record_verdict(DecisionRecord *record, const Verdict *verdict);
void record_function(DecisionRecord *record, const FunctionOutcome *outcome);

/* Replaces the record that an earlier build of this module and phase left in the folder. */
bool record_write(DecisionRecord *record, const char *folder, Error *error);

#endif
