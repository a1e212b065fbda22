/* The switch, which lies at the start of each cache. code_cache.h describes it. */
#include "tools/sampler/arch/aarch64/switch.h"

#define STATE (.Lcode - STATE_BYTES)
#define PORT(index) (STATE_PORT + 8 * (index))

        .arch armv8-a+sve

/* All but x0, x1, x28 and the stack pointer. x1 points to the state. */
        .macro move_registers pair
        .set number, 2
        .irp names, "x2, x3", "x4, x5", "x6, x7", "x8, x9", "x10, x11", "x12, x13", "x14, x15", "x16, x17", "x18, x19", "x20, x21", "x22, x23", "x24, x25", "x26, x27"
        \pair \names, [x1, #PORT(number)]
        .set number, number + 2
        .endr
        \pair x29, x30, [x1, #PORT(29)]
        .endm

/* Goes to the label if there is no SVE. Otherwise x2 points between the Z and the P registers. */
        .macro find_sve otherwise
        ldr x2, [x1, #PORT(PORT_HAS_SVE)]
        cbz x2, \otherwise
        add x2, x1, #PORT(PORT_SVE)
        addvl x2, x2, #16
        addvl x2, x2, #16
        .endm

        .macro move_sve how
        .irp number, 0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15
        \how p\number, [x2, #\number, mul vl]
        \how z\number, [x2, #\number - 32, mul vl]
        .endr
        .irp number, 16, 17, 18, 19, 20, 21, 22, 23, 24, 25, 26, 27, 28, 29, 30, 31
        \how z\number, [x2, #\number - 32, mul vl]
        .endr
        .endm

        .section .rodata
        .balign 64
/* A stub comes with the exit's index in w0, and with x0 and x1 at SPILL_LEAVING. */
.Lcode:
        label switch_enter
        adr x1, STATE
        str w0, [x1, #STATE_EXIT]
        move_registers stp
        ldp x2, x3, [x28, #SPILL_LEAVING]
        stp x2, x3, [x1, #PORT(0)]
        str x28, [x1, #STATE_LOG]
        mov x2, sp
        str x2, [x1, #PORT(PORT_SP)]
        mrs x2, nzcv
        ldr x3, [x1, #PORT(PORT_PSTATE)]
        bfxil x2, x3, #0, #28
        str x2, [x1, #PORT(PORT_PSTATE)]

/* Any system call may wipe the SVE registers, and the dispatcher makes some. */
        label switch_dispatch
        adr x1, STATE
        find_sve 1f
        move_sve str
        rdffr p0.b
        str p0, [x2, #16, mul vl]
1:      ldr x2, [x1, #STATE_STACK]
        mov sp, x2
        ldp x2, x0, [x1, #STATE_DISPATCH]
        blr x2
        adr x1, STATE
        find_sve 2f
        ldr p0, [x2, #16, mul vl]
        wrffr p0.b
        move_sve ldr
2:      ldr x2, [x1, #PORT(PORT_PSTATE)]
        and x2, x2, #0xf0000000
        msr nzcv, x2
        ldr x2, [x1, #PORT(PORT_SP)]
        mov sp, x2
        ldr x28, [x1, #STATE_LOG]
        ldr x2, [x1, #PORT(0)]
        str x2, [x28, #SPILL_ENTERING]
        move_registers ldp
        ldr x1, [x1, #PORT(1)]
        br x0

/* Nothing here changes the flags. */
        .balign 64
        label switch_look_up
        adr x1, STATE
        stp x2, x3, [x1, #PORT(PORT_SCRATCH)]
        ldr x2, [x1, #STATE_LOOK_LIMIT]
        sub x2, x28, x2
        tbz x2, #63, .Lmissed
        and x2, x0, #(SWITCH_TARGET_SETS - 1) << SWITCH_TARGET_SHIFT
        add x2, x1, x2, lsl #5 - SWITCH_TARGET_SHIFT
        sub x2, x2, #SWITCH_TARGET_SETS * 32
        ldr x3, [x2]
        eor x3, x3, x0
        cbnz x3, .Lsecond
.Lfound:
        ldp w0, w3, [x2, #8]
        ldr w2, [x28, #4]
        orr w2, w2, w3
        str w2, [x28, #4]
        add x0, x1, x0
        add x0, x0, #STATE_BYTES
        ldp x2, x3, [x1, #PORT(PORT_SCRATCH)]
        ldr x1, [x28, #SPILL_ENTERING]
        add x28, x28, #8
        br x0
.Lsecond:
        ldr x3, [x2, #16]!
        eor x3, x3, x0
        cbz x3, .Lfound
.Lmissed:
        ldp x2, x3, [x1, #PORT(PORT_SCRATCH)]
        str x0, [x1, #STATE_TARGET]
        mov w0, #SWITCH_EXIT_INDIRECT
.Lleave:
        ldr x1, [x28, #SPILL_LOGGING] /* x1 is in the right place already */
        str x1, [x28, #SPILL_LEAVING]
        b .Lcode

        label switch_other_stack
        adr x1, STATE
        str x0, [x1, #STATE_TARGET]
        mov w0, #SWITCH_EXIT_OTHER_STACK
        b .Lleave
        .balign 64
        label switch_end
