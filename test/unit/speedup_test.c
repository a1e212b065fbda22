/* The intervals of afdo compare, on simulated times. */
#include "test/unit/unit.h"
#include "tools/compare/speedup.h"

#include <math.h>

enum { TRIALS = 4000, MOST_ROUNDS = 60 };

static double uniform(void) {
  return (random_below(1000000) + 0.5) / 1000000;
}

static double bell(void) {
  return sqrt(-2 * log(uniform())) * cos(2 * M_PI * uniform());
}

/* As on a real machine: most runs are near the best, and one in ten is held up. */
static double stalls(void) {
  return bell() / 2 - (random_below(10) ? 0 : 8 * log(uniform()));
}

/* Runs rounds until afdo compare would stop, or `most`. Both times drift alike, and far. */
static Speedup trial(double truth, double (*noise)(void), double spread, uint32_t most) {
  double baseline[MOST_ROUNDS], times[MOST_ROUNDS];
  for (uint32_t i = 0;; i++) {
    double drift = 1 + uniform();
    baseline[i] = drift * exp(spread * noise());
    times[i] = drift * exp(spread * noise()) / truth;
    Speedup found = speedup_estimate(baseline, times, i + 1);
    if (i + 1 == most || speedup_is_settled(found, 0.01))
      return found;
  }
}

static unsigned misses(double truth, double (*noise)(void), double spread, uint32_t most) {
  unsigned count = 0;
  for (unsigned i = 0; i < TRIALS; i++) {
    Speedup found = trial(truth, noise, spread, most);
    count += found.low > truth || found.high < truth;
  }
  return count;
}

TEST(equal_commands_differ_in_one_trial_of_twenty_at_most) {
  static const uint32_t ROUNDS[] = {2, 3, 5, 6, 10, MOST_ROUNDS};
  static const double SPREADS[] = {0.002, 0.01, 0.015, 0.03};
  for (size_t i = 0; i < sizeof ROUNDS / sizeof *ROUNDS; i++) {
    for (size_t j = 0; j < sizeof SPREADS / sizeof *SPREADS; j++) {
      assert_in_range(misses(1, bell, SPREADS[j], ROUNDS[i]), TRIALS / 100, TRIALS / 20);
      assert_in_range(misses(1, stalls, SPREADS[j], ROUNDS[i]), TRIALS / 200, TRIALS / 20);
    }
  }
}

TEST(the_interval_holds_a_true_gain) {
  assert_in_range(misses(1.3, stalls, 0.015, MOST_ROUNDS), 0, TRIALS / 20);
}

TEST(a_gain_of_twice_the_precision_is_found) {
  unsigned found = 0;
  for (unsigned i = 0; i < TRIALS; i++)
    found += trial(1.02, stalls, 0.015, MOST_ROUNDS).low > 1;
  assert_in_range(found, TRIALS * 97 / 100, TRIALS);
}

TEST(a_stall_does_not_move_the_estimate) {
  const double baseline[] = {2, 2, 2, 2, 2}, times[] = {1, 1, 50, 1, 1};
  assert_float_equal(speedup_estimate(baseline, times, 5).ratio, 2, 1e-6);
  assert_float_equal(speedup_typical_time(times, 5), 1, 1e-6);
}

TEST(one_round_proves_nothing) {
  Speedup found = speedup_estimate(&(double){3}, &(double){1}, 1);
  assert_true(found.low == 0 && isinf(found.high) && !speedup_is_settled(found, 0.5));
}

int main(void) {
  const struct CMUnitTest tests[] = {
      cmocka_unit_test(equal_commands_differ_in_one_trial_of_twenty_at_most),
      cmocka_unit_test(the_interval_holds_a_true_gain),
      cmocka_unit_test(a_gain_of_twice_the_precision_is_found),
      cmocka_unit_test(a_stall_does_not_move_the_estimate),
      cmocka_unit_test(one_round_proves_nothing),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}
