/* A channel, on the recorder's side: its memory, its reader, and the names that lead samplers to
 * it.
 *
 * A sampler takes only a channel of its own user, in its own file system. So a recording has a line
 * for each standing among its processes, and another if a name is taken in that line's folder. */
#ifndef AFDO_TOOLS_RECORD_LINE_H
#define AFDO_TOOLS_RECORD_LINE_H

#include "tools/profgen/readers/channel_reader.h"
#include "tools/record/invitation.h"

/* What /proc/PID/maps calls the channel of a direct line. */
#define DIRECT_CHANNEL_NAME "afdo-channel"

typedef struct Line {
  ChannelReader reader; /* the caller starts it */
  Vantage vantage;
  int file;
  int folder; /* of its invitations; -1 for a direct line */
  const char *folder_name;
  Arena arena; /* holds the line too */
  VEC(Invitation) invitations;
  bool was_named;
  struct Line *older; /* of all that are open */
} Line;

/* Both return NULL on failure. A direct line is for a command that we start, which finds `file`
 * through /proc. The other is for all of a member's standing, in one of the INVITATION_FOLDERS. */
Line *line_open_direct(bool is_exact, Error *error);
Line *line_open_for(const Member *member, const char *folder, bool is_exact, Error *error);

/* False for a direct line, and once its file has lost its last name: Linux then gives it no other.
 */
bool line_can_invite(const Line *line);

bool line_has_invited(const Line *line, const Member *member);

/* The name must be free. */
bool line_invite(Line *line, const Invitation *invitation, Error *error);

/* Removes the invitations of all but these members, by member_key(). One whose invitation has gone
 * is no longer attended: its sampler removes that if we are stopped for long. */
void line_keep_invitations(Line *line, const Map *guests);

/* Tells the family of the processes that have been born on this line since the last time. */
void line_report_births(Line *line, Family *family);

/* Keeps the samplers awake for a few seconds more. */
void line_renew(Line *line);

/* Sends the samplers back to sleep. The channel can still be read. */
void line_hang_up(Line *line);
void line_close(Line *line);

#endif
