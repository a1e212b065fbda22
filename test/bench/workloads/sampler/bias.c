/* bias KIND ROUNDS: calls `plain` and `other` equally often, the second amid work of that kind.
 *
 * A sampler that follows time, and not executions, finds the two far apart. */
#include <pthread.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#define KEEP __attribute__((noinline))

enum { CALLS = 100000, LINKS = 1 << 24, VECTOR = 512 };

static _Thread_local volatile unsigned sink;
static unsigned *links;
static double vector[VECTOR];

/* A few branches, so that each call takes some time of its own. */
static inline void work(void) {
#pragma nounroll
  for (int i = 0; i < 4; i++)
    sink = (unsigned)i;
}

KEEP static void plain(void) {
  work();
}

KEEP static void other(void) {
  work();
}

static void call(void (*function)(void), int times) {
  while (times--)
    function();
}

static void with_system_calls(void) {
  for (int i = 0; i < CALLS / 10; i++) {
    getppid();
    call(other, 10);
  }
}

static void with_sleeps(void) {
  for (int i = 0; i < CALLS / 1000; i++) {
    nanosleep(&(struct timespec){.tv_nsec = 1000}, NULL);
    call(other, 1000);
  }
}

static void with_cache_misses(void) {
  static unsigned at;
  for (int i = 0; i < CALLS; i++) {
    at = links[at];
    other();
  }
  sink = at;
}

static void with_mispredictions(void) {
  static uint64_t state = 1;
  for (int i = 0; i < CALLS; i++) {
    state = state * 6364136223846793005 + 1;
#pragma unroll
    for (int bit = 60; bit < 64; bit++)
      if (state >> bit & 1)
        sink = 0;
    other();
  }
}

static void with_arithmetic(void) {
  for (int i = 0; i < CALLS; i++) {
#pragma unroll
    for (int k = 0; k < VECTOR / 8; k++)
      vector[k] = vector[k] * 0.5 + vector[k + VECTOR / 2];
    other();
  }
}

static void *run_thread(void *times) {
  call(other, *(int *)times);
  return NULL;
}

static void in_threads(int count) {
  for (int i = 0, times = CALLS / count; i < count; i++) {
    pthread_t thread;
    if (pthread_create(&thread, NULL, run_thread, &times) || pthread_join(thread, NULL))
      abort();
  }
}

static void in_short_threads(void) {
  in_threads(2);
}

static void in_tiny_threads(void) {
  in_threads(50);
}

static void in_short_processes(void) {
  if (!fork()) {
    call(other, CALLS);
    _exit(0);
  }
  wait(NULL);
}

/* Each half of a frame of 20 ms has one function, and then waits busily for the next half. */
static void in_step_with_the_clock(void) {
  enum { HALF_NS = 10000000, PACE_NS = HALF_NS / 1000 };
  for (int half = 0; half < 2; half++)
    for (int i = 0; i < HALF_NS / PACE_NS; i++) {
      struct timespec now;
      call(half ? other : plain, 100);
      do
        clock_gettime(CLOCK_MONOTONIC, &now);
      while ((now.tv_nsec / PACE_NS - (half * 1000L + i) + 1999) % 2000 >= 1000);
    }
}

static const struct {
  const char *name;
  void (*run)(void);
} KINDS[] = {
    {"system-calls", with_system_calls}, {"sleeps", with_sleeps},
    {"cache-misses", with_cache_misses}, {"mispredictions", with_mispredictions},
    {"arithmetic", with_arithmetic},     {"short-threads", in_short_threads},
    {"tiny-threads", in_tiny_threads},   {"short-processes", in_short_processes},
    {"clock", in_step_with_the_clock},
};

static void make_links(void) {
  links = malloc(LINKS * sizeof *links);
  for (unsigned i = 0; links && i < LINKS; i++)
    links[i] = (i * 1664525 + 1013904223) % LINKS;
}

int main(int argc, char **argv) {
  for (size_t i = 0; argc == 3 && i < sizeof KINDS / sizeof *KINDS; i++) {
    if (strcmp(argv[1], KINDS[i].name) != 0)
      continue;
    if (KINDS[i].run == with_cache_misses)
      make_links();
    for (long round = strtol(argv[2], NULL, 10); round > 0; round--) {
      KINDS[i].run();
      call(plain, KINDS[i].run == in_step_with_the_clock ? 0 : CALLS);
    }
    return 0;
  }
  return 2;
}
