/* What the port's C code and its assembly agree on.
 *
 * In a copy, r11 points to the log's next entry, and the program's r11 is in the state. Compilers
 * come to that register last, and no instruction but `syscall` uses it without naming it. */
#ifndef AFDO_TOOLS_SAMPLER_ARCH_X86_64_SWITCH_H
#define AFDO_TOOLS_SAMPLER_ARCH_X86_64_SWITCH_H

#include "tools/sampler/arch/assembly.h"

/* Indices in SwitchState.port and Detour.port. The program's registers come first, by their
 * numbers. */
#define PORT_FLAGS 16
#define PORT_NEXT 17    /* the code to go on with */
#define PORT_SCRATCH 18 /* the value of a register that a copy has borrowed */

#define SYSTEM_CALL_BYTES 2

#ifndef __ASSEMBLER__

/* In the order of their encodings. */
enum { RAX, RCX, RDX, RBX, RSP, RBP, RSI, RDI, R11 = 11, REGISTER_COUNT = 16 };

/* Indices in Origin.port. */
enum {
  ORIGIN_BORROWED, /* a register whose value is in PORT_SCRATCH, or RAX for none */
  ORIGIN_HAS_R11,  /* r11 has the program's value, and the log's pointer is in the state */
};

/* The switch's ways in for indirect branches. */
extern const uint8_t switch_look_up[], switch_look_up_call[], switch_other_stack[];

#endif

#endif
