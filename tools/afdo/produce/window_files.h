/* The names of the files of a recording's windows, and the removal of the old ones. */
#ifndef AFDO_TOOLS_AFDO_PRODUCE_WINDOW_FILES_H
#define AFDO_TOOLS_AFDO_PRODUCE_WINDOW_FILES_H

#include "tools/record/record.h"

/* Start one with its first three fields. */
typedef struct WindowFiles {
  const char *pattern;
  const Recording *recording;
  uint32_t keep; /* 0 for all */

  Arena arena;
  VEC(const char *) written; /* the oldest first */
  const char *current;
} WindowFiles;

/* For a window that starts now. It lasts until the next call. */
const char *window_files_name(WindowFiles *files);

/* Of that name. Only files that this has been told of are ever removed. */
void window_files_note_written(WindowFiles *files);

void window_files_free(WindowFiles *files);

#endif
