/* Where a module's decisions go, and what became of each of its functions: to remarks, and to the
 * decision record. */
#ifndef AFDO_PASS_REPORT_LOG_H
#define AFDO_PASS_REPORT_LOG_H

#include "pass/report/record.h"

typedef struct DecisionLog {
  DecisionRecord *record; /* NULL unless one was asked for */
  uint64_t bisect_limit;  /* how many more changes `stop-after` allows */
} DecisionLog;

/* Reports a decision that is yet to be carried out, and returns whether to do so. Once `stop-after`
 * is used up, a decision for a change becomes one against it. */
bool log_decide(DecisionLog *log, LLVMValueRef function, Decision decision);

/* Only reports it. The caller has kept to the limit, or the change is part of another. */
void log_report(DecisionLog *log, LLVMValueRef function, const Decision *decision);

/* For a function: the first before its decisions, and the second after them. */
void log_staleness(const FunctionOutcome *outcome, bool already_annotated);
void log_outcome(DecisionLog *log, const FunctionOutcome *outcome);

#endif
