/* Whole files in and out. */
#ifndef AFDO_SUPPORT_FILE_H
#define AFDO_SUPPORT_FILE_H

#include "support/arena.h"
#include "support/error.h"
#include "support/str.h"

#include <inttypes.h>
#include <limits.h>

/* A read-only mapping of a file, or a copy of what cannot be mapped, such as a pipe. */
typedef struct InputFile {
  Str bytes;
  bool mapped;
  Arena copy;
} InputFile;

/* On success the caller closes the file, which ends the life of its bytes. */
bool file_open(InputFile *file, const char *path, Error *error);
bool file_open_descriptor(InputFile *file, int descriptor, const char *path, Error *error);
void file_close(InputFile *file);

/* Lets go of the memory behind a part of a mapped file. The part can still be read. */
void file_release(Str part);

/* A file that is written beside its path and then renamed, so readers see the old file or the whole
 * new one, and a failure leaves the old one as it was. A link is followed. A device, a pipe or a
 * link to no named file is written in place. */
typedef struct OutputFile {
  int descriptor;
  const char *path;
  bool is_unnamed;
  char target[PATH_MAX], temporary[PATH_MAX + 64]; /* the second is empty while there is none */
} OutputFile;

/* What a killed command may leave behind where files cannot be unnamed, as a shell pattern. */
#define FILE_TEMPORARY_NAMES "*.tmp[0-9]*-[0-9]*"

/* On success the caller either commits the file or abandons it. */
bool file_create(OutputFile *file, const char *path, Error *error);
bool file_commit(OutputFile *file, Error *error);
void file_abandon(OutputFile *file);

/* All of that at once. */
bool file_write(const char *path, Str bytes, Error *error);

/* Writes everything to an open file. `path` names it in the error. */
bool file_write_descriptor(int descriptor, const char *path, Str bytes, Error *error);

/* A hash of a file's bytes, to tell whether it has changed. */
uint64_t file_digest(Str bytes);

/* The path from the root. Links stay as they are, and the file need not exist. */
const char *file_absolute(Arena *arena, const char *path);

/* A name in the folder for temporary files, for mkstemp or mkdtemp to complete. */
char *file_temporary_pattern(Arena *arena);

/* Creates a folder and its parents, unless they exist. */
bool file_make_folder(const char *path, Error *error);

#endif
