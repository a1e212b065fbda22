/* `afdo report`: a build's decision records, added up and given as text, as JSON or as a page. */
#ifndef AFDO_TOOLS_AFDO_REPORT_REPORT_H
#define AFDO_TOOLS_AFDO_REPORT_REPORT_H

#include "tools/afdo/output/listing.h"
#include "tools/afdo/report/actions.h"
#include "tools/afdo/report/findings.h"

typedef struct ReportRequest {
  const char *folder;
  const char *profile, *html; /* may be NULL */
  bool lists_all;             /* the text has the calls that are not fixable too */
} ReportRequest;

/* Whether the page takes standard output, in place of the text. */
bool report_page_is_printed(ReportRequest request);

/* Returns the exit status. The rest of this header is for the three forms of output. */
int report_run(Listing *listing, ReportRequest request);

typedef struct Report {
  Listing *listing;
  const Build *build;
  Findings findings;
  Plan plan;
} Report;

/* These write to standard output, with at most the listing's limit of rows in each list. */
void report_print_text(Report *report, bool lists_all);
void report_print_json(Report *report);

/* The members of that JSON that are not lists of actions, calls or functions. */
void report_summary_json(const Report *report, Json *json);

static inline uint32_t report_rows(const Report *report, uint32_t count) {
  return count < report->listing->limit ? count : report->listing->limit;
}

#endif
