/* LLVM's text format, behind formats.h. */
#ifndef AFDO_PROFILE_FORMATS_TEXT_H
#define AFDO_PROFILE_FORMATS_TEXT_H

#include "profile/formats/formats.h"

bool text_read(Profile *profile, const char *path, Str text, const Selection *only, Error *error);
void text_write(const Profile *profile, Buffer *out);

#endif
