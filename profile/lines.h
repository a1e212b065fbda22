/* Looking things up in a line-based profile.
 *
 * A location is a line, counted from the function's first, and a discriminator that tells apart the
 * blocks and calls of one line. Discriminators are `comparable` if the profile's and the module's
 * were both given by LLVM. */
#ifndef AFDO_PROFILE_LINES_H
#define AFDO_PROFILE_LINES_H

#include "profile/profile.h"

/* How often the code at a location ran. Returns false if that is unknown. */
bool lines_count(const Node *node, Location at, bool comparable, uint64_t *count);

/* Where the profile has the call that the code has at a location: there, or failing that under
 * another discriminator of the line. `callee` is 0 for an indirect call. */
Location lines_find_call(const Node *node, Location at, bool comparable, Guid callee);

#endif
