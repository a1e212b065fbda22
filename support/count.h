/* Arithmetic on sample counts. It saturates: a huge count stays huge. */
#ifndef AFDO_SUPPORT_COUNT_H
#define AFDO_SUPPORT_COUNT_H

#include <stdint.h>

static inline uint64_t count_add(uint64_t a, uint64_t b) {
  return a > UINT64_MAX - b ? UINT64_MAX : a + b;
}

static inline uint64_t count_subtract(uint64_t a, uint64_t b) {
  return a > b ? a - b : 0;
}

static inline uint64_t count_multiply(uint64_t a, uint64_t b) {
  uint64_t product;
  return __builtin_mul_overflow(a, b, &product) ? UINT64_MAX : product;
}

static inline uint64_t count_max(uint64_t a, uint64_t b) {
  return a > b ? a : b;
}

static inline uint64_t count_min(uint64_t a, uint64_t b) {
  return a < b ? a : b;
}

/* For vec_sort. */
static inline int compare_counts_descending(const void *a, const void *b) {
  uint64_t x = *(const uint64_t *)a, y = *(const uint64_t *)b;
  return (x < y) - (x > y);
}

/* count * numerator / denominator, rounded down. The denominator is not zero. */
static inline uint64_t count_scale(uint64_t count, uint64_t numerator, uint64_t denominator) {
  __uint128_t scaled = (__uint128_t)count * numerator / denominator;
  return scaled > UINT64_MAX ? UINT64_MAX : (uint64_t)scaled;
}

/* A part of a count, rounded to the nearest. A share of 1 or more is the whole. */
static inline uint64_t count_share(uint64_t count, double share) {
  double part = (double)count * share + 0.5;
  return share >= 1 || part >= (double)count ? count : (uint64_t)part;
}

/* What to divide counts by, so that the largest of them fits a 32-bit branch weight, and
 * so does the sum of two. */
static inline uint64_t count_weight_divisor(uint64_t largest) {
  return largest <= INT32_MAX ? 1 : largest / INT32_MAX + 1;
}

#endif
