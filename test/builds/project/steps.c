#include <string.h>

typedef unsigned Step(unsigned);

static unsigned finish(unsigned value) {
  return value ? value : 1;
}

static unsigned triple(unsigned value) {
  return finish(value * 0x333331 + 1);
}

static unsigned quintuple(unsigned value) {
  return finish(value * 0x555551 + 1);
}

Step *find_step(const char *name) {
  return strcmp(name, "triple") == 0 ? triple : quintuple;
}
