/* Finds the functions that a symbol remapping file gives other names. */
#ifndef AFDO_PASS_MATCH_REMAPPING_H
#define AFDO_PASS_MATCH_REMAPPING_H

#include "pass/match/module_index.h"
#include "pass/session/session.h"

/* Adds a rename for each of the profile's functions that the file makes one of the module's. */
bool remapping_apply(ModuleIndex *index, const Session *session, const char *path, Error *error);

#endif
