/* What the C code and switch.S agree on. */
#ifndef AFDO_TOOLS_SAMPLER_ARCH_X86_64_SWITCH_H
#define AFDO_TOOLS_SAMPLER_ARCH_X86_64_SWITCH_H

/* A real-time signal that programs leave alone: they count up from the first, and runtimes take
 * the last few. */
#define SAMPLER_SIGNAL 60

/* Offsets in SwitchState, which is the page in front of an engine's code. */
#define STATE_BYTES 4096
#define STATE_FLAGS 128
#define STATE_NEXT 136
#define STATE_STACK 144
#define STATE_ENGINE 152
#define STATE_DISPATCH 160
#define STATE_SIGNAL_INFO 168

#define RED_ZONE 128

#ifndef __ASSEMBLER__

#include <signal.h>
#include <stdint.h>

/* In the order of their encodings. */
enum { RAX, RCX, RDX, RBX, RSP, RBP, RSI, RDI, REGISTER_COUNT = 16 };

struct Engine;

typedef struct SwitchState {
  uint64_t registers[REGISTER_COUNT]; /* the program's, while the dispatcher runs */
  uint64_t flags;                     /* as lahf and seto leave them in ax */
  const uint8_t *next;
  void *stack;
  struct Engine *engine;
  const uint8_t *(*dispatch)(struct Engine *engine);
  const siginfo_t *signal_info;
  /* For translated code: */
  uint64_t target;  /* of an indirect branch */
  uint64_t scratch; /* the value of a register that it has borrowed */
  uint32_t exit;    /* by which it left */
} SwitchState;

/* The code that each engine has a copy of. It saves the program's registers and calls the
 * dispatcher, then jumps to the code that this returns. On NULL it goes on to `switch_leave`, which
 * raises our signal, as only a signal's return sets registers and signal mask at once. */
extern const uint8_t switch_enter[], switch_leave[], switch_end[];

/* For exact recording. A thread is sent here with the address to go on from pushed below its red
 * zone. It makes the program's system call, or at `detour_pause` none, under the program's own
 * signal mask. Then it raises our signal, and is at `detour_raised` with a Detour on its stack. */
extern const uint8_t detour_system_call[], detour_pause[], detour_raised[], detour_end[];

typedef struct Detour {
  uint64_t r11, r10, rdi, rsi, rdx, rcx, rax, flags, pc;
} Detour;

/* What our own raising of the signal carries. */
extern const siginfo_t SAMPLER_SIGNAL_INFO;

#endif
#endif
