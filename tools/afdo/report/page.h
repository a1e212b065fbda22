/* The report as one HTML file that needs no other. */
#ifndef AFDO_TOOLS_AFDO_REPORT_PAGE_H
#define AFDO_TOOLS_AFDO_REPORT_PAGE_H

#include "tools/afdo/report/report.h"

/* The flame graph is of the profile at `profile_or_null`, or else of the one that the records name.
 * If that is gone or is not the build's, the records' own contexts stand in, with a warning. */
bool page_write(Report *report, const char *path, const char *profile_or_null, Error *error);

#endif
