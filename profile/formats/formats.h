/* Profile files in and out. docs/reference/formats.md describes the formats. */
#ifndef AFDO_PROFILE_FORMATS_FORMATS_H
#define AFDO_PROFILE_FORMATS_FORMATS_H

#include "profile/formats/selection.h"
#include "profile/profile.h"
#include "support/buffer.h"
#include "support/file.h"

/* These fill an empty profile from any format, which they recognise by content. With a selection
 * they load only what it asks for; with NULL, everything. The profile keeps no pointer into the
 * file. The caller frees it, after a failure too. `path` names the bytes in errors. */
bool profile_read(Profile *profile, const char *path, const Selection *only, Error *error);
bool profile_parse(Profile *profile, const char *path, const InputFile *file, const Selection *only,
                   Error *error);

/* A hash of the file, to tell whether it has changed. An index has it ready. */
uint64_t profile_digest(Str bytes);

typedef enum Format { FORMAT_EXTBINARY, FORMAT_TEXT, FORMAT_GCOV } Format;

typedef struct WriteOptions {
  Format format;
  bool md5_names;        /* extbinary: store only GUIDs. Implied if some name is unknown. */
  bool compress;         /* extbinary */
  unsigned gcov_version; /* gcov: 1 to 3; 0 leaves the choice to gcov_version_to_write() */
  unsigned threads;
} WriteOptions;

/* Takes a file piece by piece, so that it need never be in memory whole. */
typedef struct Sink {
  void *self;
  bool (*take)(void *self, Str bytes, Error *error);
  const char *name; /* for errors */
} Sink;

Sink sink_into(Buffer *buffer);

/* The summary is written as it is, so renew it first. */
bool profile_write(const Profile *profile, WriteOptions options, Sink sink, Error *error);

#endif
