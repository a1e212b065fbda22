/* The end of every random program. Each run starts from the same state, so the output does
 * not depend on the argument, which is how many milliseconds of CPU time to repeat it for. */
#ifdef __cplusplus
extern "C" {
#endif
int printf(const char *, ...);
int atoi(const char *);
long clock(void);
#ifdef __cplusplus
}
#endif

#ifndef DISTORTION /* lets a test see that a wrong result is noticed */
#define DISTORTION 0
#endif

static unsigned run_all(void) {
  return run() + hot_loops();
}

int main(int argc, char **argv) {
  long end = argc > 1 ? clock() + 1000L * atoi(argv[1]) : 0;
  unsigned first = run_all(), last = first;
  while (last == first && clock() < end)
    last = run_all();
  printf("%u %u\n", first, last + DISTORTION);
  return 0;
}
