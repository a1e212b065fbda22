/* `afdo check`: the verdict on whether a profile fits a build, and has enough samples. */
#ifndef AFDO_TOOLS_AFDO_INSPECT_CHECK_H
#define AFDO_TOOLS_AFDO_INSPECT_CHECK_H

#include "tools/afdo/output/listing.h"
#include "tools/profgen/binary/binary.h"

typedef struct CheckRequest {
  Listing listing;
  BinaryPaths binaries; /* files or folders; at least one */
  double min_fit;       /* in percent */
  bool needs_enough;
} CheckRequest;

/* Prints the verdict on the profile at `path`. Returns the exit status. */
int check_run(CheckRequest *request, const char *path);

#endif
