/* How much faster one command is than another, from their times in the same rounds.
 *
 * The runs of a round share the machine's state, so each round gives one ratio. The estimate is the
 * mean of the ratios' logarithms without the highest and the lowest fifth, which a stall or a page
 * fault cannot move. The interval is Student's for a trimmed mean. */
#ifndef AFDO_TOOLS_COMPARE_SPEEDUP_H
#define AFDO_TOOLS_COMPARE_SPEEDUP_H

#include "support/arena.h"

#include <stdbool.h>
#include <stdint.h>

typedef struct Speedup {
  double ratio;     /* over 1 is faster than the baseline */
  double low, high; /* the 95% interval; 0 and infinity after one round */
  uint32_t rounds;
} Speedup;

/* The times are positive, and there is at least one round. */
Speedup speedup_estimate(const double *baseline, const double *times, uint32_t rounds);

/* Whether measuring may stop. `precision` is a fraction of the ratio, on either side of it. */
bool speedup_is_settled(Speedup speedup, double precision);

/* The same trimmed mean, of one command's times. */
double speedup_typical_time(const double *times, uint32_t rounds);

#endif
