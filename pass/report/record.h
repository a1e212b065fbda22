/* One module's decisions as a JSON file, for the `report-dir` option. docs/plugin.md has its keys.
 *
 * Use it in order: start; then for each function its verdicts, if any, and itself; then write. */
#ifndef AFDO_PASS_REPORT_RECORD_H
#define AFDO_PASS_REPORT_RECORD_H

#include "inliner/policy.h"
#include "pass/session/session.h"
#include "profile/stale/edits.h"
#include "support/error.h"

typedef struct DecisionRecord DecisionRecord;

typedef struct SampleFates {
  uint64_t applied, recovered, lost;
} SampleFates;

typedef struct FunctionOutcome {
  LLVMValueRef function;
  Guid guid;
  bool annotated, stale; /* it has samples that fit no code */
  const Rename *rename;  /* either may be NULL */
  const Match *match;
  SampleFates samples;
  uint64_t entry_count, size_before, size_after, cap;
} FunctionOutcome;

typedef struct RecordHeader {
  const ProfileChoice *choice;
  const Profile *profile;
  const InlinePolicy *policy;
  bool inlines;
} RecordHeader;

/* A name for the files of this module and phase, which no other has. */
const char *record_file_stem(Arena *arena, const PassRun *run);

DecisionRecord *record_start(Arena *arena, const PassRun *run, RecordHeader header);
void record_verdict(DecisionRecord *record, const Verdict *verdict);
void record_function(DecisionRecord *record, const FunctionOutcome *outcome);

/* Replaces the record that an earlier build of this module and phase left in the folder. */
bool record_write(DecisionRecord *record, const char *folder, Error *error);

#endif
