/* Gives each body of a function a name of its own in the profile, so that each keeps its samples.
 *
 * Nearly every name has one body. Several get name_with_body(), with a tag that their own compile
 * can work out again. If other files can call one of them by its name alone, that one keeps it. The
 * names depend on neither the order of the binaries nor how they were linked, so that profiles add
 * up. */
#ifndef AFDO_TOOLS_PROFGEN_BINARY_BODY_NAMES_H
#define AFDO_TOOLS_PROFGEN_BINARY_BODY_NAMES_H

#include "profile/profile.h"
#include "tools/profgen/binary/binary.h"

/* For all the binaries of one profile. Start it zeroed, and free its arena after those. */
typedef struct BodyNames {
  Arena arena;
  Map by_name;                       /* by the hash of the plain name */
  Map by_body;                       /* the first descriptor that was met */
  VEC(struct NamesakeList *) shared; /* the names that have several bodies */
} BodyNames;

/* Gives the binary's descriptors names that tell its bodies from all those so far. */
void body_names_add(BodyNames *names, Binary *binary);

/* After the last binary, gives them their final names, in the profile too. Where one body of a name
 * ran, each gets an entry, if only an empty one. That tells its compile that the other samples are
 * another's, and not those of an older version. Pointers into the tree die. */
void body_names_settle(BodyNames *names, Profile *profile);

/* In its place, gives them the names that a finished profile has for them. */
void body_names_follow(BodyNames *names, const Profile *profile);

/* Whether this is a body of the function that has this name. */
bool body_names_is_of(const ProbeBody *body, Str name);

#endif
