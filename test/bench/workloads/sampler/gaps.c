/* gaps MILLISECONDS: reads the clock in a loop, and prints what kept it from that.
 *
 * A step that takes far longer than reading the clock is a gap. What the process's CPU time has
 * beyond the other steps went to interrupts, signal handlers and other threads. Waiting for a core
 * makes a gap too, but adds no CPU time. The short gaps are also added up alone, as a few long
 * stalls of a virtual machine make most of the noise. */
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

enum { GAP_NS = 500, SHORT_GAP_NS = 100000 };

static int64_t read_ns(clockid_t clock) {
  struct timespec now;
  clock_gettime(clock, &now);
  return now.tv_sec * 1000000000 + now.tv_nsec;
}

int main(int argc, char **argv) {
  if (argc != 2)
    return 2;
  int64_t wanted = strtol(argv[1], NULL, 10) * 1000000, progress = 0, gaps = 0, in_short = 0;
  int64_t start = read_ns(CLOCK_PROCESS_CPUTIME_ID), before = read_ns(CLOCK_MONOTONIC);
  for (int64_t now, lost = 0; progress < wanted; before = now) {
    now = read_ns(CLOCK_MONOTONIC);
    if (now - before < GAP_NS) {
      progress += now - before;
      continue;
    }
    gaps++;
    if (now - before < SHORT_GAP_NS)
      in_short += now - before;
    lost += now - before;
    if (lost > 100 * wanted) {
      fputs("gaps: the clock is too slow to read\n", stderr);
      return 1;
    }
  }
  printf("{\"start_ns\": %ld, \"cpu_ns\": %ld, \"progress_ns\": %ld, \"gaps\": %ld, "
         "\"short_ns\": %ld}\n",
         start, read_ns(CLOCK_PROCESS_CPUTIME_ID) - start, progress, gaps, in_short);
  return 0;
}
