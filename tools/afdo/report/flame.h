/* The frames of a flame graph: contexts, each with the verdict on the call that leads to it. */
#ifndef AFDO_TOOLS_AFDO_REPORT_FLAME_H
#define AFDO_TOOLS_AFDO_REPORT_FLAME_H

#include "tools/afdo/report/build.h"

/* What decides a frame's colour. */
typedef enum Shade {
  SHADE_INLINED,
  SHADE_PROMOTED,
  SHADE_TOO_COSTLY,
  SHADE_OVER_BUDGET,
  SHADE_OTHER_FILE,
  SHADE_NOT_INLINABLE,
  SHADE_OTHER_REASON,
  SHADE_LOST,
  SHADE_ABSENT,
  SHADE_UNJUDGED,
  SHADE_COUNT
} Shade;

typedef struct FlameFrame {
  const Symbol *function;
  const Outcome *outcome; /* or NULL */
  uint64_t self;
  uint32_t depth;
  Shade shade;
} FlameFrame;

/* Each frame comes before those below it. */
typedef VEC(FlameFrame) Flame;

/* Weighted by samples. The result points into the profile. */
Flame flame_of_profile(Arena *arena, const Build *build, const Profile *profile);

/* For want of the profile: each function with the calls judged in it, weighted by their counts. */
Flame flame_of_records(Arena *arena, const Build *build);

Shade flame_shade(const Outcome *outcome);

#endif
