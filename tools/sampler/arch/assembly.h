/* What every port's assembly shares with C: the offsets of fields, and the labels of the switch
 * and of the detour. */
#ifndef AFDO_TOOLS_SAMPLER_ARCH_ASSEMBLY_H
#define AFDO_TOOLS_SAMPLER_ARCH_ASSEMBLY_H

/* Offsets in SwitchState, which is the page in front of the cache's code. */
#define STATE_BYTES 4096
#define STATE_DISPATCH 0
#define STATE_ENGINE 8
#define STATE_STACK 16
#define STATE_LOG 24
#define STATE_LOOK_LIMIT 32
#define STATE_TARGET 40
#define STATE_EXIT 48
#define STATE_PORT 56

#define SWITCH_TARGET_SETS 16384
#define SWITCH_TARGET_SHIFT 3
#define SWITCH_EXIT_INDIRECT 7
#define SWITCH_EXIT_OTHER_STACK 8

#define DETOUR_PC 0
#define DETOUR_MASK 8
#define DETOUR_OPEN_MASK 16
#define DETOUR_BURST_MASK 24
#define DETOUR_SIGNAL 32
#define DETOUR_ENGINE_IS_TAKEN 40
#define DETOUR_STACK 48
#define DETOUR_RESUME 56
#define DETOUR_PID 64
#define DETOUR_TID 68
#define DETOUR_IS_UNDER_WAY 72
#define DETOUR_PORT 80

#ifdef __ASSEMBLER__

/* clang-format off */
        .macro label name
        .globl \name
        .hidden \name
\name:
        .endm
/* clang-format on */

#else

#include "tools/sampler/arch/arch.h"

#include <stddef.h>

#define AGREE(a, b) _Static_assert((a) == (b), "the assembly relies on this")

AGREE(offsetof(CodeCache, code) - offsetof(CodeCache, state), STATE_BYTES);
AGREE(offsetof(CodeCache, state) - offsetof(CodeCache, targets), SWITCH_TARGET_SETS * 32UL);
AGREE(TARGET_SHIFT, SWITCH_TARGET_SHIFT);
AGREE(EXIT_INDIRECT, SWITCH_EXIT_INDIRECT);
AGREE(EXIT_OTHER_STACK, SWITCH_EXIT_OTHER_STACK);
AGREE(offsetof(SwitchState, stack), STATE_STACK);
AGREE(offsetof(SwitchState, log), STATE_LOG);
AGREE(offsetof(SwitchState, look_limit), STATE_LOOK_LIMIT);
AGREE(offsetof(SwitchState, target), STATE_TARGET);
AGREE(offsetof(SwitchState, exit), STATE_EXIT);
AGREE(offsetof(SwitchState, port), STATE_PORT);
AGREE(offsetof(Detour, open_mask), DETOUR_OPEN_MASK);
AGREE(offsetof(Detour, signal), DETOUR_SIGNAL);
AGREE(offsetof(Detour, stack), DETOUR_STACK);
AGREE(offsetof(Detour, pid), DETOUR_PID);
AGREE(offsetof(Detour, is_under_way), DETOUR_IS_UNDER_WAY);
AGREE(offsetof(Detour, port), DETOUR_PORT);

/* The switch, which each cache has a copy of. From its second label on, it has saved the registers.
 */
extern const uint8_t switch_enter[], switch_dispatch[], switch_end[];

/* In this order. The second is at the program's system call, and the third just behind it. */
extern const uint8_t detour_start[], detour_call[], detour_returned[], detour_raise[], detour_end[];

static inline const uint8_t *switch_in(const CodeCache *cache, const uint8_t *label) {
  return cache->code + ((uintptr_t)label - (uintptr_t)switch_enter);
}

#endif

#endif
