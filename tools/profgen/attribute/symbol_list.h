/* What a profile says of the functions that its binaries had, whether they ran or not. */
#ifndef AFDO_TOOLS_PROFGEN_ATTRIBUTE_SYMBOL_LIST_H
#define AFDO_TOOLS_PROFGEN_ATTRIBUTE_SYMBOL_LIST_H

#include "profile/profile.h"
#include "tools/profgen/binary/binaries.h"

/* Adds their names, and the marks of profile/stale/provenance.h. */
void symbol_list_add(const Binaries *binaries, Profile *profile);

#endif
