/* A flow-sensitive profile counts apart the copies that a back end has made of one block. The low
 * eight bits of a discriminator are as in the IR, and the others tell the copies apart. */
#ifndef AFDO_PROFILE_FORMATS_FLOW_SENSITIVE_H
#define AFDO_PROFILE_FORMATS_FLOW_SENSITIVE_H

#include "profile/profile.h"
#include "support/file.h"

/* Adds up the copies, for a reader that sees the code before there are any. Any other profile is
 * left alone. Pointers into the tree die. */
void profile_join_copies(Profile *profile);

/* LLVM's own loaders in the back end open the file again, and end the build if they cannot read it.
 * Returns why they could not, or NULL. */
const char *flow_sensitive_obstacle(const Profile *profile, const InputFile *file);

#endif
