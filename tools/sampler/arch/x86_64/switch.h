/* What the port's C code and switch.S agree on. */
#ifndef AFDO_TOOLS_SAMPLER_ARCH_X86_64_SWITCH_H
#define AFDO_TOOLS_SAMPLER_ARCH_X86_64_SWITCH_H

/* Offsets in SwitchState, which is the page in front of the cache's code. */
#define STATE_BYTES 4096
#define STATE_DISPATCH 0
#define STATE_ENGINE 8
#define STATE_STACK 16
#define STATE_SIGNAL_INFO 24
#define STATE_PORT 48

/* Indices in SwitchState.port. The program's registers come first, by their numbers. */
#define PORT_FLAGS 16   /* as lahf and seto leave them in ax */
#define PORT_NEXT 17    /* the code that the dispatcher returned */
#define PORT_SCRATCH 18 /* the value of a register that a copy has borrowed */

#define RED_ZONE 128

#ifndef __ASSEMBLER__

#include "tools/sampler/arch/code_cache.h"

#include <stddef.h>

_Static_assert(offsetof(CodeCache, code) - offsetof(CodeCache, state) == STATE_BYTES, "switch.S");
_Static_assert(offsetof(SwitchState, dispatch) == STATE_DISPATCH, "switch.S");
_Static_assert(offsetof(SwitchState, engine) == STATE_ENGINE, "switch.S");
_Static_assert(offsetof(SwitchState, stack) == STATE_STACK, "switch.S");
_Static_assert(offsetof(SwitchState, signal_info) == STATE_SIGNAL_INFO, "switch.S");
_Static_assert(offsetof(SwitchState, port) == STATE_PORT, "switch.S");

/* In the order of their encodings. */
enum { RAX, RCX, RDX, RBX, RSP, RBP, RSI, RDI, REGISTER_COUNT = 16 };

/* The switch, which each cache has a copy of. When the dispatcher returns NULL it goes on to
 * `switch_leave`, which raises our signal. */
extern const uint8_t switch_enter[], switch_leave[], switch_end[];

/* For exact recording. A thread is sent here with the address to go on from pushed below its red
 * zone. It makes the program's system call, or at `detour_pause` none, under the program's own
 * signal mask. Then it raises our signal, and is at `detour_raised` with a Detour on its stack. */
extern const uint8_t detour_system_call[], detour_pause[], detour_raised[], detour_end[];

typedef struct Detour {
  uint64_t r11, r10, rdi, rsi, rdx, rcx, rax, flags, pc;
} Detour;

#endif

#endif
