/* `afdo overlap`: how alike two profiles are, as text or JSON. */
#ifndef AFDO_TOOLS_AFDO_INSPECT_OVERLAP_H
#define AFDO_TOOLS_AFDO_INSPECT_OVERLAP_H

#include "tools/afdo/output/listing.h"

/* Returns the exit status. */
int overlap_run(Listing *listing, const char *const paths[2]);

#endif
