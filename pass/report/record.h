/* One module's decisions as a JSON file, for the `report-dir` option. docs/reference/json.md has
 * its keys.
 *
 * Use it in order: start; then for each function its decisions, if any, and itself; then write. */
#ifndef AFDO_PASS_REPORT_RECORD_H
#define AFDO_PASS_REPORT_RECORD_H

#include "inliner/policy.h"
#include "pass/match/staleness.h"
#include "pass/report/decision.h"

typedef struct DecisionRecord DecisionRecord;

typedef struct FunctionOutcome {
  LLVMValueRef function;
  Guid guid;
  Staleness staleness;
  bool has_base, has_stand_ins; /* as FunctionProfile has them */
  bool annotated;               /* with an entry count */
  uint64_t entry_count;
  uint32_t block_count, sampled_block_count;
  uint64_t size_before, size_after, spent, cap; /* 0 unless the inliner ran */
} FunctionOutcome;

/* A name for the files of this module and phase, which no other has. */
const char *record_file_stem(Arena *arena, const Session *session);

DecisionRecord *record_start(ModuleIndex *index, const Session *session,
                             const InlinePolicy *policy);
void record_decision(DecisionRecord *record, const Decision *decision);

/* It leaves out a function of which the profile says nothing. */
void record_function(DecisionRecord *record, const FunctionOutcome *outcome);

/* Replaces the record that an earlier build of this module and phase left in the folder. */
bool record_write(DecisionRecord *record, const char *folder, Error *error);

#endif
