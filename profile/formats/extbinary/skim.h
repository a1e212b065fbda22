/* Passing over the items of an extbinary file's tables: each function takes one, checks it, and
 * notes in its entry where it is and whether it names a selected function. */
#ifndef AFDO_PROFILE_FORMATS_EXTBINARY_SKIM_H
#define AFDO_PROFILE_FORMATS_EXTBINARY_SKIM_H

#include "profile/formats/extbinary/tables.h"

void skim_name(const Tables *tables, Cursor *cursor, Name *name);
void skim_context(Tables *tables, Cursor *cursor, Entry *entry);
void skim_metadata(Tables *tables, Cursor *cursor);

/* Returns whether the entry's samples have a selected inlinee. */
bool skim_samples(Tables *tables, Cursor *cursor);

#endif
