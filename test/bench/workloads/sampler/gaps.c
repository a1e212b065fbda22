/* gaps MILLISECONDS: reads the clock in a loop, and prints what kept it from that.
 *
 * A step that takes far longer than reading the clock is a gap. What the process's CPU time has
 * beyond the other steps went to interrupts, signal handlers and other threads. Waiting for a core
 * makes a gap too, but adds no CPU time. */
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

enum { GAP_NS = 500 };

static int64_t read_ns(clockid_t clock) {
  struct timespec now;
  clock_gettime(clock, &now);
  return now.tv_sec * 1000000000 + now.tv_nsec;
}

int main(int argc, char **argv) {
  if (argc != 2)
    return 2;
  int64_t wanted = strtol(argv[1], NULL, 10) * 1000000, progress = 0, gaps = 0;
  int64_t start = read_ns(CLOCK_PROCESS_CPUTIME_ID), before = read_ns(CLOCK_MONOTONIC);
  for (int64_t now, lost = 0; progress < wanted; before = now) {
    now = read_ns(CLOCK_MONOTONIC);
    if (now - before < GAP_NS) {
      progress += now - before;
      continue;
    }
    gaps++;
    lost += now - before;
    if (lost > 100 * wanted) {
      fputs("gaps: the clock is too slow to read\n", stderr);
      return 1;
    }
  }
  printf("{\"start_ns\": %ld, \"cpu_ns\": %ld, \"progress_ns\": %ld, \"gaps\": %ld}\n", start,
         read_ns(CLOCK_PROCESS_CPUTIME_ID) - start, progress, gaps);
  return 0;
}
