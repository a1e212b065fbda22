/* The names of the files of a recording's windows, and the removal of the old ones. */
#ifndef AFDO_TOOLS_AFDO_PRODUCE_WINDOW_FILES_H
#define AFDO_TOOLS_AFDO_PRODUCE_WINDOW_FILES_H

#include "tools/record/record.h"

/* What one window has written. Either may be NULL. */
typedef struct WrittenFiles {
  const char *output, *kept_samples;
} WrittenFiles;

/* Start one with its first three fields. */
typedef struct WindowFiles {
  const char *pattern;
  const Recording *recording;
  uint32_t keep; /* 0 for all */

  Arena arena;
  VEC(WrittenFiles) written; /* the oldest first */
} WindowFiles;

/* For a window that starts now. It lasts until the next call. */
const char *window_files_name(WindowFiles *files);

/* Only files that this has been told of are ever removed. It copies the names. */
void window_files_note_written(WindowFiles *files, WrittenFiles written);

void window_files_free(WindowFiles *files);

#endif
