/* Whole files in and out. */
#ifndef AFDO_SUPPORT_FILE_H
#define AFDO_SUPPORT_FILE_H

#include "support/arena.h"
#include "support/error.h"
#include "support/str.h"

/* A read-only mapping of a file, or a copy of what cannot be mapped, such as a pipe. */
typedef struct InputFile {
  Str bytes;
  bool mapped;
  Arena copy;
} InputFile;

/* On success the caller closes the file, which ends the life of its bytes. */
bool file_open(InputFile *file, const char *path, Error *error);
void file_close(InputFile *file);

/* Writes beside `path` and renames, so readers see the old file or the whole new one, and a failure
 * leaves the old one as it was. A link is followed; a device or a pipe is written in place. */
bool file_write(const char *path, Str bytes, Error *error);

/* Writes everything to an open file. `path` names it in the error. */
bool file_write_descriptor(int descriptor, const char *path, Str bytes, Error *error);

/* Creates a folder and its parents, unless they exist. */
bool file_make_folder(const char *path, Error *error);

#endif
