/* `afdo accuracy`: the block counts that a sample profile gives some code, against the true ones.
 */
#ifndef AFDO_TOOLS_AFDO_ACCURACY_ACCURACY_H
#define AFDO_TOOLS_AFDO_ACCURACY_ACCURACY_H

#include "tools/afdo/accuracy/annotator.h"
#include "tools/afdo/output/listing.h"

/* The code is that of bitcode `files`, or of a compile `command`. Both end with NULL, and one is
 * empty. The annotator has its profiles, and its level if that was given. Returns the exit status.
 */
int accuracy_run(Listing *listing, Annotator *annotator, char **files, char **command);

#endif
