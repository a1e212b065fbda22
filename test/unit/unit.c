#include "test/unit/unit.h"

#include "support/arena.h"

#include <stdlib.h>

void out_of_memory(void) {
  print_error("out of memory\n");
  abort();
}

uint32_t random_below(uint32_t limit) {
  static uint64_t seed = 1;
  seed = seed * 6364136223846793005 + 1442695040888963407;
  return (uint32_t)(seed >> 33) % limit;
}
