/* Gives the raw samples of one binary to the profile in the making. */
#ifndef AFDO_TOOLS_PROFGEN_READERS_RAW_READER_H
#define AFDO_TOOLS_PROFGEN_READERS_RAW_READER_H

#include "tools/profgen/profgen.h"

/* `file` is the number in `raw` of the profile's only binary. A stack ends at any other code. */
void raw_reader_take(Profgen *profgen, const RawSamples *raw, uint32_t file);

#endif
