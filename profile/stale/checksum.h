/* What a checksum tells of its function's size, which is all that a profile keeps of that. */
#ifndef AFDO_PROFILE_STALE_CHECKSUM_H
#define AFDO_PROFILE_STALE_CHECKSUM_H

#include <stdbool.h>
#include <stdint.h>

/* Many functions share a CFG with fewer edges than the first, and few one with the second. */
enum { TELLING_EDGES = 6, RARE_EDGES = 16 };

static inline uint32_t checksum_edges(uint64_t checksum) {
  return (uint16_t)(checksum >> 32) / 4;
}

static inline uint32_t checksum_calls(uint64_t checksum) {
  return (uint32_t)(checksum >> 48);
}

/* Whether few enough functions have such a CFG for the checksum to be evidence. */
static inline bool checksum_is_telling(uint64_t checksum) {
  return checksum_edges(checksum) >= TELLING_EDGES;
}

#endif
