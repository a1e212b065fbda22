/* `afdo convert` of raw files: windows from many hosts and releases become one profile.
 *
 * The windows are added up by build id and offset, and each binary is then attributed once. Where
 * binaries disagree on a function, the first of them in the order of releases has its way. */
#ifndef AFDO_TOOLS_AFDO_PRODUCE_FLEET_H
#define AFDO_TOOLS_AFDO_PRODUCE_FLEET_H

#include "tools/afdo/produce/generation.h"

/* Whether this is work for fleet_convert(), by the options and the first bytes of the files. */
bool fleet_is_asked_for(const Generation *generation, char **recordings);

/* Prints notes and warnings as it goes. With `generation->raw`, it writes the sum as it is. */
bool fleet_convert(const Generation *generation, char **recordings, Error *error);

#endif
