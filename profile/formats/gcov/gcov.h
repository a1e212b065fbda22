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

enum { GCOV_LATEST_VERSION = 3 };

/* The only version that a release of GCC reads. */
unsigned gcov_version_of_gcc(unsigned major);

/* That of the options; or else 3 if the profile is of a GCC that needs it, and otherwise 2. */
unsigned gcov_version_to_write(const Profile *profile, WriteOptions options);

/* Appends a file. Fails, with nothing appended, if GCC could not use the profile. The error names
 * no file. */
bool gcov_write(const Profile *profile, WriteOptions options, Buffer *out, Error *error);

#endif
