#include "tools/record/governor.h"

#include "profile/quality.h"

#include <math.h>

/* Until some have been measured, a burst is taken to use all the time that it may. */
static const double FIRST_BURST_NS = 400e3;
/* The cost of a burst is that of about so many of the latest. */
static const double MEMORY_BURSTS = 32;
static const double PAYING_OFF_NS = 30e9, SHORTEST_PAYING_OFF_NS = 5e9;
/* The part of the share that is left for samples, whatever the debt. */
static const double LEAST_PART = 0.4;
static const double SHORTEST_PERIOD_US = 1e3, LONGEST_PERIOD_US = 60e6;

uint32_t governor_period_us(Governor *governor, Spending now) {
  double bursts = now.bursts - governor->last.bursts;
  double kept = MEMORY_BURSTS / (MEMORY_BURSTS + bursts);
  governor->recent_bursts = (governor->recent_bursts + bursts) * kept;
  governor->recent_ns = (governor->recent_ns + now.running_ns - governor->last.running_ns) * kept;
  governor->last = now;
  double burst_ns =
      governor->recent_bursts ? governor->recent_ns / governor->recent_bursts : FIRST_BURST_NS;

  double debt = fmax(now.running_ns + now.fixed_ns - governor->share * now.program_ns, 0);
  double share =
      governor->share - debt / fmax(PAYING_OFF_NS - now.program_ns, SHORTEST_PAYING_OFF_NS);
  share = now.bursts < ENOUGH_BURSTS ? governor->share : fmax(share, governor->share * LEAST_PART);
  /* No burst starts in the kernel, so a program that is often there can afford more of them. */
  double in_user =
      now.bursts >= MEMORY_BURSTS / 2 ? fmin(now.user_ns / fmax(now.program_ns, 1), 1) : 1;
  return (uint32_t)fmin(fmax(burst_ns * in_user / share / 1e3, SHORTEST_PERIOD_US),
                        LONGEST_PERIOD_US);
}
