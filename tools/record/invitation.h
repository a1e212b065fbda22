/* The names by which sleeping samplers find a channel, and what others may have put in their way.
 *
 * Every user can write to their folders, and processes of several PID namespaces may share those.
 * A file there counts as a recorder's only while its lease runs. */
#ifndef AFDO_TOOLS_RECORD_INVITATION_H
#define AFDO_TOOLS_RECORD_INVITATION_H

#include "tools/record/vantage.h"

/* Several times the longest that a recorder sleeps. */
enum { LEASE_NS = 2000000000 };

typedef struct Invitation {
  uint64_t guest; /* member_key() */
  char name[64];
} Invitation;

/* Fails if another recorder has invited the process. */
bool invitation_check_rivals(const Vantage *vantage, const Member *member, Error *error);

/* Chooses a name in that one of the INVITATION_FOLDERS, and removes what has it, if need be. */
bool invitation_choose(const Vantage *vantage, const char *folder, const Member *member,
                       Invitation *invitation, Error *error);

/* Removes the files that killed recorders of this user have left in an open folder. */
void invitation_sweep(const Vantage *vantage, int folder);

#endif
