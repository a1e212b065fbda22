/* The report in its three forms. */
#ifndef AFDO_TOOLS_AFDO_REPORT_REPORT_H
#define AFDO_TOOLS_AFDO_REPORT_REPORT_H

#include "tools/afdo/output/listing.h"
#include "tools/afdo/report/advice.h"
#include "tools/afdo/report/findings.h"

typedef struct Report {
  Listing *listing;
  const Build *build;
  Findings findings;
  Adviser adviser;
} Report;

/* These write to standard output, with at most the listing's limit of rows in each list. */
void report_print_text(Report *report);
void report_print_json(Report *report);

/* The members of that JSON that are not lists of calls or functions. */
void report_summary_json(const Report *report, Json *json);

static inline uint32_t report_rows(const Report *report, uint32_t count) {
  return count < report->listing->limit ? count : report->listing->limit;
}

#endif
