/* A loop of ten handlers, with computed gotos if THREADED is defined. The last handler runs only if
 * there is an argument. */
#include <stdio.h>

#define HANDLERS(X)                                                                                \
  X(0, a += b)                                                                                     \
  X(1, b ^= a >> 3)                                                                                \
  X(2, a *= 5)                                                                                     \
  X(3, b -= a)                                                                                     \
  X(4, a = a << 7 | a >> 25)                                                                       \
  X(5, b = ~b)                                                                                     \
  X(6, a ^= b * 9) X(7, b += a / 3) X(8, if (!--rounds) return a + b; pc = code) X(9, a -= 77)

unsigned char code[] = {0, 1, 2, 3, 4, 5, 6, 7, 2, 0, 5, 3, 8};

static unsigned run(unsigned rounds) {
  unsigned a = 1, b = 2;
  const unsigned char *pc = code;
#ifdef THREADED
#define ADDRESS(number, work) &&handler##number,
#define HANDLER(number, work)                                                                      \
  handler##number : work;                                                                          \
  goto *table[*pc++];
  static const void *const table[] = {HANDLERS(ADDRESS)};
  goto *table[*pc++];
  HANDLERS(HANDLER)
#else
#define HANDLER(number, work)                                                                      \
  case number:                                                                                     \
    work;                                                                                          \
    break;
  for (;;)
    switch (*pc++) {
      HANDLERS(HANDLER)
    default:
      return 0;
    }
#endif
}

int main(int argc, char **argv) {
  if (argc > 1)
    code[4] = 9;
  printf("%u\n", run(1000));
}
