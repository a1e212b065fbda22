/* pauses KIND MILLISECONDS: works for that much CPU time, and prints delays in nanoseconds.
 *
 *   requests       the time of each request, which calls functions all over 6 MB of code
 *   timer-code     the longest wait of a timer's signal, amid those requests
 *   timer-memset   the same, in a loop of large memsets
 *
 * All times are the thread's CPU time, so that waiting for a core does not count. */
#include <signal.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/time.h>
#include <time.h>

enum { CALLS = 400, MAX_REQUESTS = 1 << 20, TIMER_US = 1000, MEMSET_BYTES = 16 << 20 };

extern unsigned (*const handlers[])(unsigned);
extern const uint64_t handler_count;

static volatile int64_t last_signal, longest_interval;

static int64_t cpu_ns(void) {
  struct timespec now;
  clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
  return now.tv_sec * 1000000000 + now.tv_nsec;
}

static void serve(void) {
  static uint64_t state = 1;
  for (int i = 0; i < CALLS; i++) {
    state = state * 6364136223846793005 + 1;
    handlers[(state >> 44) % handler_count]((unsigned)(state >> 16));
  }
}

static void clear(void) {
  static char block[MEMSET_BYTES], *volatile escaped = block;
  for (int i = 0; i < 100; i++)
    memset(escaped, i, sizeof block);
}

static void time_requests(int64_t end) {
  static int64_t times[MAX_REQUESTS];
  int count = 0;
  for (int64_t before = cpu_ns(), now; before < end && count < MAX_REQUESTS; before = now) {
    serve();
    now = cpu_ns();
    times[count++] = now - before;
  }
  for (int i = 0; i < count; i++)
    printf("%ld\n", times[i]);
}

static void note_signal(int number) {
  (void)number;
  int64_t now = cpu_ns();
  if (now - last_signal > longest_interval)
    longest_interval = now - last_signal;
  last_signal = now;
}

static void time_signals(void (*work)(void), int64_t end) {
  work(); /* takes the page faults */
  sigaction(SIGALRM, &(struct sigaction){.sa_handler = note_signal}, NULL);
  last_signal = cpu_ns();
  setitimer(ITIMER_REAL, &(struct itimerval){{0, TIMER_US}, {0, TIMER_US}}, NULL);
  do
    work();
  while (cpu_ns() < end);
  setitimer(ITIMER_REAL, &(struct itimerval){0}, NULL);
  note_signal(0);
  printf("%ld\n", longest_interval - TIMER_US * 1000L);
  /* A recording fails if all its samples are in the C library. */
  for (int i = 0; i < 2000; i++)
    serve();
}

int main(int argc, char **argv) {
  if (argc != 3)
    return 2;
  int64_t end = cpu_ns() + strtol(argv[2], NULL, 10) * 1000000;
  if (strcmp(argv[1], "requests") == 0)
    time_requests(end);
  else if (strcmp(argv[1], "timer-code") == 0)
    time_signals(serve, end);
  else if (strcmp(argv[1], "timer-memset") == 0)
    time_signals(clear, end);
  else
    return 2;
  return 0;
}
