/* With steps.c, the program that the tests of hosts and build systems optimise. Its argument picks
 * the hot step, which only a profile can tell. */
#include <stdio.h>

typedef unsigned Step(unsigned);
Step *find_step(const char *name);

/* steps.c has a function of the same name. */
__attribute__((noinline)) static unsigned finish(unsigned value) {
  return value % 1000;
}

int main(int argc, char **argv) {
  Step *volatile step = find_step(argc > 1 ? argv[1] : "triple");
  unsigned value = 1;
  for (int i = 0; i < 20000; i++)
    value = step(value);
  printf("result %u\n", finish(value));
  return 0;
}
