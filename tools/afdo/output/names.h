/* Functions' names as people read and type them. */
#ifndef AFDO_TOOLS_AFDO_OUTPUT_NAMES_H
#define AFDO_TOOLS_AFDO_OUTPUT_NAMES_H

#include "profile/analysis/ranking.h"
#include "support/error.h"
#include "support/json.h"
#include "tools/afdo/output/demangle.h"

/* Zero all but the options. It serves any number of profiles, and owns the text that it returns. */
typedef struct Names {
  bool mangled; /* labels are the symbols themselves */
  bool full;    /* labels are never shortened */
  Arena arena;
  Demangler demangler;
  Map by_guid;
} Names;

void names_free(Names *names);

/* Gives MD5 names their text back, where the profile's symbol list has it. */
void names_recover(Profile *profile);

/* Optional: demangles all of a profile's names at once, which is faster. */
void names_prepare(Names *names, const Profile *profile);

/* The name for a terminal, or the GUID if there is none. */
const char *names_label(Names *names, const Symbol *symbol);

/* Writes the members name, demangled and guid. */
void names_json(Names *names, Json *json, const Symbol *symbol);

/* The functions that `wanted` may mean, the hottest first. Fails if there is none. */
bool names_find(Names *names, const FunctionTotals *totals, const char *wanted,
                RankedFunctions *found, Error *error);

#endif
