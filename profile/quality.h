/* What a profile says of its recording, and the one verdict on whether that was enough.
 *
 * It describes the recording, so filtering, trimming and reshaping leave it as it is. Only adding
 * and scaling counts change it. */
#ifndef AFDO_PROFILE_QUALITY_H
#define AFDO_PROFILE_QUALITY_H

#include <stdbool.h>
#include <stdint.h>

/* One burst gives a small program high counts, but shows one phase of it. */
enum { ENOUGH_BURSTS = 200 };

/* All zero: the profile does not say. */
typedef struct Quality {
  uint64_t cpu_ns;   /* of the recorded threads; 0 if the recording does not tell */
  uint64_t bursts;   /* independent samples in the profiled binaries: bursts, or perf's samples */
  uint64_t branches; /* taken branches that were followed; 0 with only instruction pointers */
  /* The program's own time that the counts amount to. So count × cpu_ns / seen_ns estimates the
   * true number of executions. */
  uint64_t seen_ns;
  uint64_t lost_ns;         /* the part of cpu_ns whose samples were lost */
  uint64_t repeated_bursts; /* a weight of w counts each burst w - 1 more times */
  bool is_exact;            /* every branch was followed */
} Quality;

static inline bool quality_is_known(Quality quality) {
  return quality.bursts || quality.is_exact;
}

/* What a profile keeps of a recording's figures. Exact counts are the same in every run, and so
 * are the file's bytes, as it keeps none. */
static inline Quality quality_to_store(Quality recorded) {
  return recorded.is_exact ? (Quality){.is_exact = true} : recorded;
}

/* The numbers, by the names and in the order that files have them. */
enum { QUALITY_NUMBERS = 6 };
const char *quality_number_name(unsigned index);
uint64_t *quality_number(Quality *quality, unsigned index);

/* An object, or null if it is not known. */
struct Json; /* its header clashes with Jansson's */
void quality_json(struct Json *json, const char *key, Quality quality);

/* The quality of the sum of any number of profiles, in any order. What one of them does not say,
 * the sum does not say. It starts zeroed. */
typedef struct QualitySum {
  Quality total;
  bool has_terms;
} QualitySum;

void quality_add(QualitySum *sum, Quality term);

/* These go with multiplying the counts, and neither adds evidence. A weight makes the run stand for
 * that many runs. A scale leaves it the run that it was. */
Quality quality_weighted(Quality quality, uint64_t weight);
Quality quality_scaled(Quality quality, uint64_t scale);

/* The whole number that brings the counts nearest to true executions; 0 without the times. */
uint64_t quality_time_scale(Quality quality);

typedef struct QualityVerdict {
  uint64_t shortfall; /* how many times as long a reliable run would be; 1 if this one is */
  double lost_share;  /* of the CPU time, if that is worth a mention; else 0 */
} QualityVerdict;

/* `hot_count` and `total` are the summary's. A total of 0 is unknown. */
QualityVerdict quality_judge(Quality quality, uint64_t hot_count, uint64_t total, bool has_probes);

#endif
