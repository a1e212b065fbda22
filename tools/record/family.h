/* A process and its descendants, as /proc shows them. One that has been seen stays a member when its
 * parent ends, so a daemon is not lost. */
#ifndef AFDO_TOOLS_RECORD_FAMILY_H
#define AFDO_TOOLS_RECORD_FAMILY_H

#include "support/error.h"
#include "support/map.h"
#include "support/vec.h"

#include <sys/types.h>

/* What a process has to be, for a sampler in it to take a channel. */
typedef struct Standing {
  uid_t user;
  gid_t group;
  uint64_t pid_namespace; /* 0 if it cannot be read */
  uint64_t root;          /* tells apart its views of the file system; likewise */
} Standing;

typedef struct Member {
  pid_t pid, own_pid; /* the second is what it calls itself, in its own namespace */
  uint64_t started;
  char name[32];
  Standing standing;
  bool has_two_users; /* its real one is not its effective one */
  bool has_handlers;  /* for all the signals that a sampler handles */
  uint64_t cpu_ms, first_cpu_ms;
  uint64_t incarnation; /* changes with its program, its user or its capabilities */
  bool is_alive;

  /* For the caller. The first is reset for each incarnation, and both by family_renew(). */
  bool is_attended;
  const char *obstacle;
} Member;

/* Start one zeroed, with a first member or a `parent`. */
typedef struct Family {
  Arena arena;
  VEC(Member) members;
  pid_t parent, excluded; /* the children of the first are members, but for the second */
  Map strangers;          /* by process id: the inode of its folder, which a new process of that id does not have */
  Arena stranger_arena;
  uint32_t alive_count;
} Family;

/* With that process as its first member. */
bool family_start_with(Family *family, pid_t pid, Error *error);

/* Finds new members, and brings the old ones up to date. */
void family_scan(Family *family);

/* Forgets the dead, and what the caller has noted. CPU times count from now. */
void family_renew(Family *family);

void family_free(Family *family);

/* Whether one of its mappings has this in its name. `unknown` is returned if they cannot be read. */
bool member_maps(const Member *member, const char *part, bool unknown);

/* "process 12 (name)" */
const char *member_label(Arena *arena, const Member *member);

#endif
