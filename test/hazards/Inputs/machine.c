/* A small interpreter, with hot and cold paths, direct and indirect calls, and ties among them. */
int printf(const char *, ...);

typedef unsigned Operation(unsigned);

static unsigned mix(unsigned x) {
  return x ^ x >> 7;
}

static unsigned add(unsigned x) {
  return mix(x + 12345);
}

static unsigned multiply(unsigned x) {
  return mix(x * 33);
}

static unsigned rotate(unsigned x) {
  return x << 5 | x >> 27;
}

Operation *operations[] = {add, multiply, add, multiply};

static unsigned digits(unsigned x) {
  return x ? 1 + digits(x / 1000) : 0;
}

static unsigned step(unsigned i, unsigned x) {
  if (i % 500 == 499)
    x += digits(x);
  if (i % 3 == 0)
    x = rotate(x);
  return operations[i % 4](x);
}

int main(int argc, char **argv) {
  unsigned x = 1;
  if (argc > 1)
    x = rotate(digits((unsigned)argv[1][0]));
#pragma nounroll
  for (unsigned i = 0; i < 2000; i++)
    x = step(i, x);
  printf("%u\n", x);
}
