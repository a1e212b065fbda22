/* Guarded work, as arch.h describes it. The compilers' own setjmp is not to be had here. */
#include "tools/sampler/arch/aarch64/switch.h"

/* Offsets in a GuardState. */
#define GUARD_SP 96
#define GUARD_CALLS_LIBRARY 104
#define GUARD_TAG_OVERRIDE 112
#define GUARD_VECTORS 128

        .arch armv8.5-a+memtag

        .macro unless_tags label
        adrp x5, processor_has_tags
        ldrb w5, [x5, #:lo12:processor_has_tags]
        cbz w5, \label
        .endm

/* Those that a function must preserve. */
        .macro move_registers how, base
        \how x19, x20, [\base]
        \how x21, x22, [\base, #16]
        \how x23, x24, [\base, #32]
        \how x25, x26, [\base, #48]
        \how x27, x28, [\base, #64]
        \how x29, x30, [\base, #80]
        .endm

/* arch_run_guarded(guard, work, engine, pc, calls_library). The switch sees to the rest of SVE.
 *
 * The work runs without checks of memory tags. The kernel may report a wrong one only later, when
 * it would pass for a fault of the program's. */
        .text
        .balign 4
        .type arch_run_guarded, %function
        label arch_run_guarded
        bti c
        move_registers stp, x0
        mov x5, sp
        stp x5, x4, [x0, #GUARD_SP]
        tbz w4, #0, 1f
        add x5, x0, #GUARD_VECTORS
        move_vectors stp, x5
1:      unless_tags 2f
        mrs x5, tco
        str x5, [x0, #GUARD_TAG_OVERRIDE]
        msr tco, #1
2:      mov x19, x0
        mov x5, x1
        mov x0, x2
        mov x1, x3
        blr x5
        mov x0, x19

/* A fault leads here too, with the guard in x0. */
        label guard_return
        ldp x5, x4, [x0, #GUARD_SP]
        mov sp, x5
        tbz w4, #0, 3f
        add x5, x0, #GUARD_VECTORS
        move_vectors ldp, x5
3:      unless_tags 4f
        ldr x5, [x0, #GUARD_TAG_OVERRIDE]
        msr tco, x5
4:      move_registers ldp, x0
        ret
        .size arch_run_guarded, . - arch_run_guarded
