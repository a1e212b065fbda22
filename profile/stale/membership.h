/* Whether a module was part of the profiled program.
 *
 * One profile is given to a whole build, which also compiles libraries that did not run, and other
 * programs. Their functions look new, or share names such as `main` with profiled ones, and yet
 * nothing has been edited. */
#ifndef AFDO_PROFILE_STALE_MEMBERSHIP_H
#define AFDO_PROFILE_STALE_MEMBERSHIP_H

#include "profile/stale/match.h"
#include "profile/stale/provenance.h"

typedef enum Membership {
  MEMBERSHIP_UNKNOWN,
  MEMBERSHIP_MEMBER,
  MEMBERSHIP_FOREIGN, /* what the profile has under its functions' names is other code */
} Membership;

/* Before the first reading, and after it. The second tells the selection which functions existed.
 */
void membership_ask(Selection *selection, const Bodies *bodies, Source source);
void membership_note_existed(Selection *selection);

Membership membership_judge(const Selection *selection, const Bodies *bodies, Source source,
                            const Profile *profile, const Outlines *outlines);

#endif
