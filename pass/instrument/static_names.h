/* Names of their own for static functions, so that two of one name do not share a profile. */
#ifndef AFDO_PASS_INSTRUMENT_STATIC_NAMES_H
#define AFDO_PASS_INSTRUMENT_STATIC_NAMES_H

#include "pass/session/session.h"

/* Gives each a suffix like that of -funique-internal-linkage-names, unless the front end has done
 * so. If a profile knows the functions by other names, they take those. */
void static_names_make_unique(Session *session);

#endif
