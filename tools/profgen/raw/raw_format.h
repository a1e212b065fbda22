/* Raw samples as a file. docs/reference/formats.md has the layout.
 *
 * Reading has two stages, since the head alone says which binaries a file needs. */
#ifndef AFDO_TOOLS_PROFGEN_RAW_RAW_FORMAT_H
#define AFDO_TOOLS_PROFGEN_RAW_RAW_FORMAT_H

#include "support/buffer.h"
#include "tools/profgen/raw/raw_samples.h"

#define RAW_MAGIC                                                                                  \
  "\x89"                                                                                           \
  "afdoraw"

/* Fills an empty buffer. Counts are rounded to multiples of `quantum`, but not to zero. Files
 * without steps are left out. The samples must have been folded to RAW_FILE_STEPS. */
void raw_encode(RawSamples *raw, uint64_t quantum, Buffer *out);

/* Replaces the last four bytes with the checksum of the others. */
void raw_seal(Buffer *file);

/* A zeroed one is empty. Free its `head`, after a failure too. */
typedef struct RawReading {
  RawSamples head; /* it has no steps */
  uint64_t quantum, body_bytes;
  Str packed; /* a part of the file */
} RawReading;

/* Checks all of the file for damage. The errors of these two do not name it. */
bool raw_read_head(Str bytes, RawReading *reading, Error *error);

/* Adds the totals, and the steps in each file that is `wanted`, by its index. After a failure,
 * `sum` is as it was. */
bool raw_read_into(const RawReading *reading, const bool *wanted, RawSamples *sum, Error *error);

#endif
