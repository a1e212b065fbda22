/* For the programs that the sampler's tests record. */
#ifndef AFDO_TEST_SAMPLER_SPIN_H
#define AFDO_TEST_SAMPLER_SPIN_H

#include <assert.h>
#include <time.h>

/* True until this thread has used enough CPU time for dozens of bursts. */
static inline int keep_going(void) {
  struct timespec used;
  clock_gettime(CLOCK_THREAD_CPUTIME_ID, &used);
  return used.tv_sec == 0 && used.tv_nsec < 250000000;
}

/* Defines a function that takes a few hundred branches, and returns 111. */
#define DEFINE_WORK(name)                                                                          \
  __attribute__((noinline)) int name(void) {                                                       \
    int steps = 0;                                                                                 \
    for (volatile unsigned n = 27; n != 1; steps++)                                                \
      n = n % 2 ? 3 * n + 1 : n / 2;                                                               \
    return steps;                                                                                  \
  }

/* Runs a statement in batches, for as long as keep_going() says. */
#define REPEAT(...)                                                                                \
  while (keep_going())                                                                             \
    for (int batch = 0; batch < 200; batch++) {                                                    \
      __VA_ARGS__;                                                                                 \
    }

/* Likewise, for a few bursts. That leaves time for a REPEAT, however slow the processor. */
#define BRIEFLY(...)                                                                               \
  for (clock_t end = clock() + CLOCKS_PER_SEC / 25; clock() < end;)                                \
    for (int batch = 0; batch < 200; batch++) {                                                    \
      __VA_ARGS__;                                                                                 \
    }

#endif
