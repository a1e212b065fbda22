/* LLVM's text format, behind formats.h. */
#ifndef AFDO_PROFILE_FORMATS_TEXT_TEXT_H
#define AFDO_PROFILE_FORMATS_TEXT_TEXT_H

#include "profile/formats/formats.h"
#include "profile/formats/reading.h"
#include "support/compress.h"

/* LLVM's text has no place for this flag, so it is a comment before the first entry. */
#define TEXT_FLOW_SENSITIVE "# flow-sensitive discriminators"

/* Nor for the quality. With its version, this starts a comment of words: `exact`, or NAME=NUMBER.
 */
#define TEXT_QUALITY "# afdo quality 1:"

/* Nor for value sites. Each is a comment among the counts of its entry. */
#define TEXT_VALUES "# afdo values 1:"

/* The file is `text`, followed by what `more` gives, unless that is NULL. */
bool text_read(Reading *reading, Str text, Inflater *more, Error *error);
bool text_write(const Profile *profile, Sink sink, Error *error);

#endif
