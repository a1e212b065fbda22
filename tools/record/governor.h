/* Keeps the cost of a recording to a share of the program's CPU time, by setting the period.
 *
 * All is measured: the bursts in the program, and the recorder's own CPU time. What does not grow
 * with the length of the run, such as reading the binary and writing the profile, is paid off over
 * the first half minute, once there are enough samples. So a shorter run costs more than the share.
 */
#ifndef AFDO_TOOLS_RECORD_GOVERNOR_H
#define AFDO_TOOLS_RECORD_GOVERNOR_H

#include <stdint.h>

/* All since the start. */
typedef struct Spending {
  double program_ns; /* its CPU time */
  double user_ns;    /* the part of that which the bursts stand for */
  double bursts;
  double running_ns; /* what the bursts have cost, in the program and in reading them */
  double fixed_ns;   /* the rest of the recorder's time, and what it expects to need at the end */
} Spending;

/* Start one with its share. */
typedef struct Governor {
  double share;
  Spending last;
  double recent_bursts, recent_ns;
} Governor;

/* Returns the user time that should pass between two bursts of a thread from now on. */
uint32_t governor_period_us(Governor *governor, Spending now);

#endif
