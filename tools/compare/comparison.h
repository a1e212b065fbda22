/* Times shell commands against the first, in rounds, until the answer is clear enough.
 *
 * On a shared machine, speed drifts by a tenth from one second to the next. Commands that share one
 * core take turns every few milliseconds, so the drift meets them alike and leaves the ratio of
 * their CPU times alone. That says nothing of threads or waiting, for which they take whole turns.
 */
#ifndef AFDO_TOOLS_COMPARE_COMPARISON_H
#define AFDO_TOOLS_COMPARE_COMPARISON_H

#include "support/error.h"
#include "support/vec.h"
#include "tools/compare/speedup.h"

typedef enum CompareMode {
  COMPARE_TOGETHER, /* at once on one core, by CPU time */
  COMPARE_TURNS,    /* one after another on any core, by the wall clock */
} CompareMode;

enum { ANY_CORE = -1 };

typedef struct ComparePlan {
  char **commands;
  uint32_t command_count;
  const char *preparation, *client; /* or NULL */
  CompareMode mode;
  int core;
  uint32_t warm_ups;
  uint32_t rounds; /* or 0, to go by `precision` */
  double precision, time_limit;
  bool needs_same_output;
  bool prefers_cpu_time; /* in turns too, if each command keeps one core busy */
} ComparePlan;

/* What a command did while it warmed up, alone. */
typedef enum Habit { HABIT_UNKNOWN, HABIT_ONE_BUSY_THREAD, HABIT_THREADS, HABIT_WAITING } Habit;

typedef struct Contender {
  const char *command;
  VEC(double) seconds; /* of each round */
  double wall_seconds; /* of the last */
  Speedup speedup;
  Habit habit;
  bool left_processes;
} Contender;

typedef enum Ending { ENDING_NONE, ENDING_PRECISION, ENDING_ROUNDS, ENDING_TIME_LIMIT } Ending;

typedef struct Comparison {
  const ComparePlan *plan;
  Contender *contenders; /* in the order of the commands */
  bool by_cpu_time;      /* or else by the wall clock */
  uint32_t rounds;
  double elapsed;
  Ending ending;
} Comparison;

/* Called after each round. */
typedef void CompareProgress(const Comparison *so_far, void *context);

/* Fails if a command does, or if outputs differ that must not. No process is left either way. */
bool comparison_run(Arena *arena, const ComparePlan *plan, CompareProgress *progress, void *context,
                    Comparison *comparison, Error *error);

#endif
