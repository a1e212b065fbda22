#include "profile/quality.h"

#include "support/count.h"
#include "support/json.h"

#include <stddef.h>

static const struct {
  const char *name;
  size_t offset;
} NUMBERS[QUALITY_NUMBERS] = {
    {"cpu_ns", offsetof(Quality, cpu_ns)},
    {"bursts", offsetof(Quality, bursts)},
    {"branches", offsetof(Quality, branches)},
    {"seen_ns", offsetof(Quality, seen_ns)},
    {"lost_ns", offsetof(Quality, lost_ns)},
    {"repeated_bursts", offsetof(Quality, repeated_bursts)},
};

const char *quality_number_name(unsigned index) {
  return NUMBERS[index].name;
}

uint64_t *quality_number(Quality *quality, unsigned index) {
  return (uint64_t *)((char *)quality + NUMBERS[index].offset);
}

void quality_json(Json *json, const char *key, Quality quality) {
  if (!quality_is_known(quality)) {
    json_null(json, key);
    return;
  }
  json_open(json, key, '{');
  json_bool(json, "exact", quality.is_exact);
  for (unsigned i = 0; i < QUALITY_NUMBERS; i++)
    json_number(json, quality_number_name(i), *quality_number(&quality, i));
  json_close(json, '}');
}

static Quality sum_of(Quality a, Quality b) {
  if (!quality_is_known(a) || !quality_is_known(b))
    return (Quality){0};
  bool has_time = a.cpu_ns && b.cpu_ns;
  return (Quality){.cpu_ns = has_time ? count_add(a.cpu_ns, b.cpu_ns) : 0,
                   .bursts = count_add(a.bursts, b.bursts),
                   .branches = count_add(a.branches, b.branches),
                   .seen_ns =
                       has_time && a.seen_ns && b.seen_ns ? count_add(a.seen_ns, b.seen_ns) : 0,
                   .lost_ns = has_time ? count_add(a.lost_ns, b.lost_ns) : 0,
                   .repeated_bursts = count_add(a.repeated_bursts, b.repeated_bursts),
                   .is_exact = a.is_exact && b.is_exact};
}

void quality_add(QualitySum *sum, Quality term) {
  *sum = (QualitySum){sum->has_terms ? sum_of(sum->total, term) : term, true};
}

static uint64_t counted_bursts(Quality quality) {
  return count_add(quality.bursts, quality.repeated_bursts);
}

Quality quality_scaled(Quality quality, uint64_t scale) {
  quality.seen_ns = count_multiply(quality.seen_ns, scale);
  quality.repeated_bursts = count_add(count_multiply(quality.repeated_bursts, scale),
                                      count_multiply(quality.bursts, count_subtract(scale, 1)));
  return quality;
}

Quality quality_weighted(Quality quality, uint64_t weight) {
  quality.cpu_ns = count_multiply(quality.cpu_ns, weight);
  quality.lost_ns = count_multiply(quality.lost_ns, weight);
  return quality_scaled(quality, weight);
}

uint64_t quality_time_scale(Quality quality) {
  if (!quality.cpu_ns || !quality.seen_ns)
    return 0;
  return count_max(count_add(quality.cpu_ns, quality.seen_ns / 2) / quality.seen_ns, 1);
}

enum {
  /* A hot count of 20 has a relative error of about a fifth. */
  ENOUGH_HOT_COUNT = 20,
  /* For a profile that does not say: the least totals measured for ENOUGH_BURSTS, in a loop of
   * calls. Duktape's total is 15 times as high. */
  ENOUGH_WITH_PROBES = 800000,
  ENOUGH_WITH_LINES = 300000,
};

static const double NOTABLE_LOSS = 0.05;

static uint64_t times_to_reach(uint64_t goal, uint64_t count) {
  return count ? (goal - 1) / count + 1 : 1;
}

static uint64_t shortfall(Quality quality, uint64_t hot_count, uint64_t total, bool has_probes) {
  if (quality.is_exact)
    return 1;
  if (!quality.bursts)
    return count_max(times_to_reach(ENOUGH_HOT_COUNT, hot_count),
                     times_to_reach(has_probes ? ENOUGH_WITH_PROBES : ENOUGH_WITH_LINES, total));
  uint64_t for_bursts = times_to_reach(ENOUGH_BURSTS, quality.bursts);
  if (!quality.branches) /* an instruction pointer counts one block, so hot counts stay low */
    return for_bursts;
  uint64_t unweighted = count_scale(hot_count, quality.bursts, counted_bursts(quality));
  return count_max(for_bursts, times_to_reach(ENOUGH_HOT_COUNT, count_max(unweighted, 1)));
}

QualityVerdict quality_judge(Quality quality, uint64_t hot_count, uint64_t total, bool has_probes) {
  uint64_t lost_ns = count_min(quality.lost_ns, quality.cpu_ns);
  double lost = lost_ns ? (double)lost_ns / (double)quality.cpu_ns : 0;
  return (QualityVerdict){shortfall(quality, hot_count, total, has_probes),
                          lost >= NOTABLE_LOSS ? lost : 0};
}
