/* Writing raw samples: when they are asked for, and when they are all that a recording can keep. */
#ifndef AFDO_TOOLS_AFDO_PRODUCE_RAW_OUTPUT_H
#define AFDO_TOOLS_AFDO_PRODUCE_RAW_OUTPUT_H

#include "tools/profgen/profgen.h"

/* Writes the whole file or nothing, and says so. "-" is standard output. */
bool raw_output_save(RawSamples *raw, uint64_t quantum, const char *path, Error *error);

/* Saves a recording's raw samples. Fails if there are none. */
bool raw_output_save_window(Profgen *profgen, const char *path, Error *error);

/* After a recording that was to give a profile: saves the samples of stripped programs beside it,
 * if they matter, and warns. Returns the file's path, which lasts as long as the profgen, or NULL.
 */
const char *raw_output_keep_stripped(Profgen *profgen, const char *profile_path, bool has_profile);

/* Where there is no profile because the busiest program is stripped, makes the error say so. */
void raw_output_blame_stripping(Profgen *profgen, Error *error);

#endif
