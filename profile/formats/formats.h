/* Profile files in and out. docs/profiles.md describes the formats. */
#ifndef AFDO_PROFILE_FORMATS_FORMATS_H
#define AFDO_PROFILE_FORMATS_FORMATS_H

#include "profile/formats/selection.h"
#include "profile/profile.h"
#include "support/buffer.h"
#include "support/error.h"

/* These fill an empty profile from any format, which they recognise by content. With a selection
 * they load only what it asks for; with NULL, everything. The profile keeps no pointer into the
 * file. The caller frees it, after a failure too. `path` names the bytes in errors. */
bool profile_read(Profile *profile, const char *path, const Selection *only, Error *error);
bool profile_parse(Profile *profile, const char *path, Str bytes, const Selection *only,
                   Error *error);

typedef enum Format { FORMAT_EXTBINARY, FORMAT_TEXT } Format;

typedef struct WriteOptions {
  Format format;
  bool md5_names; /* extbinary: store only GUIDs. Implied if some name is unknown. */
  bool compress;  /* extbinary */
} WriteOptions;

/* Appends the file's bytes to `out`. The summary is written as it is, so renew it first. */
void profile_serialize(const Profile *profile, WriteOptions options, Buffer *out);

#endif
