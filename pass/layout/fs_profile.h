/* LLVM's back end can read a flow-sensitive profile again, for the copies that it makes of a block.
 */
#ifndef AFDO_PASS_LAYOUT_FS_PROFILE_H
#define AFDO_PASS_LAYOUT_FS_PROFILE_H

#include "pass/session/session.h"

/* Names the profile to the back end's loaders, if the build has flow-sensitive discriminators and
 * they can use it. Warns where the user has asked for them in vain. */
void fs_profile_share(Session *session, const Profile *profile);

#endif
