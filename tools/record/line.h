/* A channel, on the recorder's side: its memory, its reader, and the names that lead samplers to
 * it.
 *
 * A sampler takes only a channel of its own user, in its own file system. So a recording has a line
 * for each standing among its processes. */
#ifndef AFDO_TOOLS_RECORD_LINE_H
#define AFDO_TOOLS_RECORD_LINE_H

#include "tools/profgen/readers/channel_reader.h"
#include "tools/record/vantage.h"

/* What /proc/PID/maps calls the channel of a direct line. */
#define DIRECT_CHANNEL_NAME "afdo-channel"

typedef struct Line {
  ChannelReader reader; /* the caller starts it */
  Vantage vantage;
  int file;
  int folder; /* of its invitations; -1 for a direct line */
  const char *folder_name;
  Arena arena;
  VEC(pid_t) invited;
  bool was_named;
  struct Line *older; /* of all that are open */
} Line;

/* Both fill a zeroed line, which needs closing only after a success. A direct line is for a command
 * that we start, which finds `file` through /proc. The other is for all of a member's standing. */
bool line_open_direct(Line *line, bool is_exact, Error *error);
bool line_open_for(Line *line, const Member *member, bool is_exact, Error *error);

/* False for a direct line, and once its file has lost its last name: Linux then gives it no other.
 */
bool line_can_invite(const Line *line);

/* Removes the invitations of all but these ids, by which the processes call themselves. */
void line_keep_invitations(Line *line, const Map *own_pids);

/* Fails if another recorder has invited the process. */
bool line_invite(Line *line, const Member *member, Error *error);

/* Keeps the samplers awake for a few seconds more. Returns false if that comes too late, and they
 * may have removed their invitations. */
bool line_renew(Line *line);

/* Sends the samplers back to sleep. The channel can still be read. */
void line_hang_up(Line *line);
void line_close(Line *line);

#endif
