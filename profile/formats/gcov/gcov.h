/* GCC's AutoFDO files, behind formats.h. docs/reference/formats.md has the layout, and gcc.md
 * beside it what GCC makes of it. */
#ifndef AFDO_PROFILE_FORMATS_GCOV_GCOV_H
#define AFDO_PROFILE_FORMATS_GCOV_GCOV_H

#include "profile/formats/formats.h"

/* Also true for the files of -fprofile-generate, which start alike, and for a file that is cut
 * within its magic number: gcov_read() says what is wrong with those. */
bool gcov_recognize(Str bytes);

/* Fills an empty profile with the whole file: nested and line-based. A total is the sum of the
 * counts in and below its node. The caller summarises it. */
bool gcov_read(Profile *profile, const char *path, Str bytes, Error *error);

/* Appends a file of `options.gcov_version`, for which 0 means 2. Fails, with nothing appended, if
 * GCC could not use the profile. The error names no file. */
bool gcov_write(const Profile *profile, WriteOptions options, Buffer *out, Error *error);

#endif
