/* Gives each body of a function a name of its own in the profile, so that each keeps its samples.
 *
 * Nearly every name has one body. Of several, one keeps the name, for the callers that know no
 * other: the external one, if there is one. The others get name_with_body(), with a tag that
 * their own compile can work out again. */
#ifndef AFDO_TOOLS_PROFGEN_BODY_NAMES_H
#define AFDO_TOOLS_PROFGEN_BODY_NAMES_H

#include "profile/profile.h"
#include "tools/profgen/binary.h"

/* For all the binaries of one profile, which it must not outlive. Start it zeroed. It lives in
 * their arenas. */
typedef struct BodyNames {
  Map by_name;                       /* by the hash of the plain name */
  Map by_body;                       /* ProbeDescriptor: the first that was named */
  Map taken;                         /* a set of the hashes of names */
  VEC(struct NamesakeList *) shared; /* the names that have several bodies */
} BodyNames;

/* Changes the names and the GUIDs in the binary's descriptors. */
void body_names_assign(BodyNames *names, Binary *binary);

/* Where one body of a name ran, gives each an entry, if only an empty one. That tells
 * its compile that the name's samples are another's, and not those of an older version. */
void body_names_list_idle(const BodyNames *names, Profile *profile);

/* Whether this is a body of the function that has this name. */
bool body_is_of(const ProbeBody *body, Str name);

#endif
