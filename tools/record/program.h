/* What a program's file says of whether the sampler can run in it. */
#ifndef AFDO_TOOLS_RECORD_PROGRAM_H
#define AFDO_TOOLS_RECORD_PROGRAM_H

#include "support/error.h"

/* Fails, with what to do about it, if the sampler is neither linked into the program nor can be
 * preloaded. A script passes, and so does a file that cannot be read. */
bool program_check_sampler(const char *path, Error *error);

/* Whether the sampler is linked into it, and whether it has probes. */
bool program_has_sampler(const char *path);
bool program_has_probes(const char *path);

#endif
