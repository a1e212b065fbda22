/* Warnings, which the option of that name can silence or turn into errors. */
#ifndef AFDO_PASS_WARNINGS_H
#define AFDO_PASS_WARNINGS_H

#include "pass/loader.h"
#include "pass/session/options.h"

void warn(const PassRun *run, const Options *options, const char *message);

/* At most one warning, and only if the user can do something: the profile has samples for this
 * module, and it cannot use them. Call it once the contexts are prepared, if it has probes. */
void warn_of_misfit(Loader *loader, const Options *options);

#endif
