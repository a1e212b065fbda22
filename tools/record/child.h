/* The recorded command, as a child that behaves as if the shell had started it. */
#ifndef AFDO_TOOLS_RECORD_CHILD_H
#define AFDO_TOOLS_RECORD_CHILD_H

#include "support/arena.h"
#include "support/error.h"

#include <signal.h>

typedef struct Child {
  pid_t pid;
  int status; /* once it has ended: its exit status, or 128 plus the signal's number */
  sigset_t watched, old_mask;
  sigset_t received; /* by us, while it ran */
  pid_t witness;
  int witness_socket;
  const char *name;
  int launch_socket; /* carries the word to go one way, and the errno of exec the other */
} Child;

/* `variables` are "NAME=VALUE" to add to the environment, and end with NULL. Until the child has
 * ended, signals that would end this process go to it instead, so that its profile is still made.
 */
bool child_start(Child *child, char **command, char **variables, Error *error);

/* The same in two steps, between which the process exists and has not yet run the command. The
 * caller either releases a held child or cancels it. */
bool child_hold(Child *child, char **command, char **variables, Error *error);
bool child_release(Child *child, Error *error);
void child_cancel(Child *child);

/* Waits up to that long. Returns whether the child has ended. */
bool child_wait(Child *child, long milliseconds);

#endif
