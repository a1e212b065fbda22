/* Tells of names in the table of host patches that this LLVM lacks. */
#ifndef AFDO_PASS_REPORT_HOST_NAMES_H
#define AFDO_PASS_REPORT_HOST_NAMES_H

#include "pass/session/session.h"

/* The afdo-host-names<FILE> pass. It writes a line for each row: KIND NAME found|missing|unknown.
 */
bool host_names_write(const PassRun *run);

/* Warns of the first that the optimised code would miss. */
void host_names_warn(Session *session);

#endif
