/* The end of every random program. `run` starts from the same state each time, so the output does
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

int main(int argc, char **argv) {
  long end = argc > 1 ? clock() + 1000L * atoi(argv[1]) : 0;
  unsigned first = run(), last = first;
  while (last == first && clock() < end)
    last = run();
  printf("%u %u\n", first, last + DISTORTION);
  return 0;
}
