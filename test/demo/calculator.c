/* The demo's program: a stack machine that calls its operations through a table. */
#include <stdio.h>

typedef struct Machine {
  unsigned stack[8];
  unsigned top;
} Machine;

static void push(Machine *machine, unsigned value) {
  machine->stack[machine->top++] = value;
}

static void add(Machine *machine, unsigned value) {
  machine->stack[machine->top - 1] += value;
}

static void scale(Machine *machine, unsigned value) {
  machine->stack[machine->top - 1] *= value;
}

typedef void Operation(Machine *machine, unsigned value);
Operation *operations[] = {push, add, scale};

static void step(Machine *machine, unsigned code, unsigned value) {
  operations[code](machine, value);
}

int main(void) {
  Machine machine = {{0}, 0};
  step(&machine, 0, 1);
  for (unsigned i = 0; i < 20000000; i++) {
    step(&machine, 1, i);
    step(&machine, 2, 3);
  }
  printf("%u\n", machine.stack[0]);
  return 0;
}
