/* LLVM's extensible binary format, behind formats.h. docs/profiles.md has the layout. */
#ifndef AFDO_PROFILE_FORMATS_EXTBINARY_H
#define AFDO_PROFILE_FORMATS_EXTBINARY_H

#include "profile/formats/formats.h"

bool extbinary_recognize(Str bytes);
bool extbinary_read(Profile *profile, const char *path, Str bytes, const Selection *only,
                    Error *error);
void extbinary_write(const Profile *profile, WriteOptions options, Buffer *out);

#endif
