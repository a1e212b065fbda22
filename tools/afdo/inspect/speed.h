/* afdo compare: runs a comparison, and says what it found in words or as JSON. */
#ifndef AFDO_TOOLS_AFDO_INSPECT_SPEED_H
#define AFDO_TOOLS_AFDO_INSPECT_SPEED_H

#include "tools/compare/comparison.h"

typedef struct SpeedRequest {
  ComparePlan plan;
  double min_speedup; /* or 0 */
  bool has_mode;      /* the user chose it */
  bool as_json, is_quiet;
} SpeedRequest;

/* Returns the exit status. */
int speed_compare(Arena *arena, const SpeedRequest *request);

#endif
