/* LLVM's extensible binary format, behind formats.h. docs/reference/formats.md has the layout. */
#ifndef AFDO_PROFILE_FORMATS_EXTBINARY_EXTBINARY_H
#define AFDO_PROFILE_FORMATS_EXTBINARY_EXTBINARY_H

#include "profile/formats/formats.h"
#include "profile/formats/reading.h"

bool extbinary_recognize(Str bytes);
bool extbinary_read(Reading *reading, Str bytes, Error *error);
bool extbinary_write(const Profile *profile, WriteOptions options, Sink sink, Error *error);

/* Returns false unless the bytes are a whole file of this format, with an index. */
bool extbinary_stored_digest(Str bytes, uint64_t *digest);

#endif
