#include "tools/compare/speedup.h"

#include "support/vec.h"

#include <math.h>

/* Fewer rounds too often agree by luck. */
enum { FEWEST_TO_SETTLE = 10 };

/* Stopping when the interval is narrow favours series whose spread is small by chance. Without this
 * factor, such series call equal commands different up to 9 times in 100. speedup_test.c holds it
 * to 5. */
static const double WIDENING = 1.25;

typedef struct TrimmedMean {
  double mean, error;
  uint32_t kept;
} TrimmedMean;

static int compare_doubles(const void *a, const void *b) {
  return ORDER(*(const double *)a, *(const double *)b);
}

/* Sorts the values. For the error, those that are cut off count as the nearest that is kept. */
static TrimmedMean trimmed_mean(double *values, uint32_t count) {
  vec_sort_items(values, count, sizeof *values, compare_doubles);
  uint32_t cut = count / 5, kept = count - 2 * cut;
  double lowest = values[cut], highest = values[count - 1 - cut], sum = 0, squares = 0;
  for (uint32_t i = 0; i < kept; i++)
    sum += values[cut + i];
  double centre = (sum + cut * (lowest + highest)) / count;
  for (uint32_t i = 0; i < count; i++)
    squares += pow(fmin(fmax(values[i], lowest), highest) - centre, 2);
  return (TrimmedMean){sum / kept, kept > 1 ? sqrt(squares / kept / (kept - 1)) : INFINITY, kept};
}

/* The 97.5% point of Student's distribution. The series is within 0.2% from five degrees on. */
static double student_limit(uint32_t degrees) {
  static const double FIRST[] = {INFINITY, 12.706, 4.303, 3.182, 2.776};
  if (degrees < COUNT_OF(FIRST))
    return FIRST[degrees];
  return 1.96 + (2.372 + (2.823 + 2.556 / degrees) / degrees) / degrees;
}

Speedup speedup_estimate(const double *baseline, const double *times, uint32_t rounds) {
  Arena arena = {0};
  double *logs = NEW_ARRAY(&arena, double, rounds);
  for (uint32_t i = 0; i < rounds; i++)
    logs[i] = log(baseline[i] / times[i]);
  TrimmedMean found = trimmed_mean(logs, rounds);
  arena_free(&arena);
  double margin = WIDENING * student_limit(found.kept - 1) * found.error;
  return (Speedup){exp(found.mean), exp(found.mean - margin), exp(found.mean + margin), rounds};
}

bool speedup_is_settled(Speedup speedup, double precision) {
  return speedup.rounds >= FEWEST_TO_SETTLE && speedup.high <= speedup.ratio * (1 + precision);
}

double speedup_typical_time(const double *times, uint32_t rounds) {
  Arena arena = {0};
  double *logs = NEW_ARRAY(&arena, double, rounds);
  for (uint32_t i = 0; i < rounds; i++)
    logs[i] = log(times[i]);
  double typical = exp(trimmed_mean(logs, rounds).mean);
  arena_free(&arena);
  return typical;
}
