/* A process and its descendants, as /proc shows them. One that has been seen stays a member when
 * its parent ends, so a daemon is not lost.
 *
 * /proc does not show the descent of a process whose parent ended before a scan saw either. That is
 * a member if its sampler has told of its birth, or if a member leads its session. Otherwise it may
 * be a *stray*: one that can only be named. */
#ifndef AFDO_TOOLS_RECORD_FAMILY_H
#define AFDO_TOOLS_RECORD_FAMILY_H

#include "support/error.h"
#include "support/map.h"
#include "support/str.h"
#include "support/vec.h"

#include <sys/types.h>

enum { MOST_GROUPS = 64 };

/* What a process has to be, for a sampler in it to take a channel. */
typedef struct Standing {
  uid_t user;
  gid_t group, groups[MOST_GROUPS];
  uint32_t group_count;
  uint64_t pid_namespace; /* 0 if it cannot be read */
  uint64_t root;          /* tells apart its views of the file system; likewise */
} Standing;

typedef struct Member {
  pid_t pid, own_pid; /* the second is what it calls itself, in its own namespace */
  pid_t thread;       /* a living one, since /proc shows no program or files for an ended one */
  pid_t session;
  uint64_t started; /* in ticks since boot */
  char name[32];
  Standing standing;
  uint64_t capabilities; /* the effective ones */
  bool has_two_users;    /* its real one is not its effective one */
  bool has_handlers;     /* for all the signals that a sampler handles */
  uint64_t cpu_ms, first_cpu_ms;
  uint64_t incarnation; /* changes with its program, its user or its capabilities */
  bool is_alive;

  /* For the caller. The first is reset for each incarnation, and the first two by family_renew().
   */
  bool is_attended;
  const char *obstacle;
  uint64_t noted_cpu_ms;
} Member;

typedef VEC(Member) Members;

/* Start one zeroed, with a first member or a `parent`. */
typedef struct Family {
  Arena arena;
  Members members;
  Members strays; /* new, with a sampler, in the first member's control group, and its ancestor's
                     child */
  pid_t parent, excluded; /* the children of the first are members, but for the second */
  Map strangers; /* by process id: the inode of its folder, which a new process of that id does not
                    have */
  Arena stranger_arena;
  Map births;                         /* since the last scan; in the strangers' arena */
  Map ancestors;                      /* of the first member; only they can be given its orphans */
  uint64_t control_group, first_scan; /* a hash of the first member's; in ticks since boot */
  uint32_t alive_count;
} Family;

/* With that process as its first member. */
bool family_start_with(Family *family, pid_t pid, Error *error);

/* Notes for the next scan what a sampler of that standing has said: that the process which calls
 * itself `own_pid` is a descendant. It is believed only of a new process, and of no other user's.
 */
void family_note_birth(Family *family, const Standing *witness, pid_t own_pid);

/* Finds new members, and brings the old ones up to date. */
void family_scan(Family *family);

/* Whether a stray is so young that it may yet turn out to be a member. */
bool family_may_grow(const Family *family);

/* Forgets the dead, and what the caller has noted. CPU times count from now. */
void family_renew(Family *family);

void family_free(Family *family);

/* Whether one of its mappings has this in its name. `unknown` is returned if they cannot be read.
 */
bool member_maps(const Member *member, const char *part, bool unknown);

typedef struct ProgramLink {
  char path[sizeof "/proc/-2147483648/exe"];
} ProgramLink;

/* Leads to its program, even if that has been deleted or is in a container. */
ProgramLink member_program(const Member *member);

/* False once its `thread` has ended or is about to. What /proc has just told may then be wrong. */
bool member_is_readable(const Member *member);

/* Whether it has our user and our capabilities, which it needs to open our files in /proc. */
bool member_has_our_rights(const Member *member);

/* Tells it from every other process, past or future. */
uint64_t member_key(const Member *member);

/* The value of a variable in the environment that its program started with, or an empty text. */
Str member_variable(Arena *arena, const Member *member, const char *name);

/* "process 12 (name)" */
const char *member_label(Arena *arena, const Member *member);

#endif
