/* The passages between the sampler and the kernel. arch.h describes them. */
#include "tools/sampler/arch/aarch64/switch.h"

#include <sys/syscall.h>

#define SAVED(number) (FRAME_REGISTERS + 8 * (number))
#define SIG_SETMASK 2
#define SIGNAL_NUMBER_LIMIT 64
#define POR_EL0 s3_3_c10_c2_4

/* To the mask that x1 points to. It keeps the former one where x2 points. */
        .macro set_mask
        mov x0, #SIG_SETMASK
        mov x3, #SIGNAL_NUMBER_LIMIT / 8
        mov x8, #SYS_rt_sigprocmask
        svc #0
        .endm

/* DW_OP_breg19, with an offset of two bytes. */
#define AT_X19(offset) 0x83, ((offset) & 0x7f) | 0x80, (offset) >> 7

/* The program's registers are in the Detour, which x19 points to. Only its stack pointer and its
 * vector registers are in their places. */
        .text
        .balign 4
        .cfi_startproc simple
        .cfi_signal_frame
        .cfi_return_column PORT_PC
        .cfi_escape 0x0f, 4, AT_X19(SAVED(PORT_SP)), 0x06 /* the frame's address is the saved sp */
        .irp number, 19, 28, 29, 30
        .cfi_escape 0x10, \number, 3, AT_X19(SAVED(\number))
        .endr
        .cfi_escape 0x10, PORT_PC, 3, AT_X19(DETOUR_PC)
        label detour_start
        bti j
        ldr x0, [x19, #DETOUR_ENGINE_IS_TAKEN]
        stlrb wzr, [x0]
        add x1, x19, #DETOUR_OPEN_MASK
        mov x2, #0
        set_mask
        cbnz x0, .Ltrap
        ldr x2, [x19, #DETOUR_SIGNAL]
        cbnz x2, detour_raise
        ldp x0, x1, [x19, #SAVED(0)]
        ldp x2, x3, [x19, #SAVED(2)]
        ldp x4, x5, [x19, #SAVED(4)]
        ldr x8, [x19, #SAVED(8)]
        label detour_call
        svc #0
        label detour_returned
        str x0, [x19, #SAVED(0)]
        add x2, x19, #DETOUR_MASK
        ldr x0, [x19, #DETOUR_STACK]
        cbz x0, .Lleave
        add x1, x19, #DETOUR_BURST_MASK
        set_mask
        cbnz x0, .Lleave
        ldp x0, x1, [x19, #DETOUR_STACK]
        mov sp, x0
        blr x1
        mov x2, #0
        cbz x0, .Lleave
        isb /* another core may have written this engine's code */
        br x0

/* No register is free for a jump into the program, so this returns from a signal that never came.
 * None may come while the stack pointer is in the Detour. */
.Lleave:
        adr x1, .Lall_signals
        set_mask
        ldr x0, [x19, #DETOUR_MASK]
        str x0, [x19, #FRAME_MASK]
        add x0, x19, #FRAME_FPSIMD + 8
        mrs x1, fpsr
        mrs x2, fpcr
        stp w1, w2, [x0], #8
        move_vectors stp, x0
        ldr w0, [x19, #FRAME_OVERLAYS]
        cbz w0, 1f
        mrs x0, POR_EL0 /* only now, as the program's call may have been pkey_alloc */
        str x0, [x19, #FRAME_OVERLAYS + 8]
1:      strb wzr, [x19, #DETOUR_IS_UNDER_WAY]
        mov x8, #SYS_rt_sigreturn
        add sp, x19, #DETOUR_PORT
        svc #0

        label detour_raise
        ldp w0, w1, [x19, #DETOUR_PID]
        adrp x3, SAMPLER_SIGNAL_INFO
        add x3, x3, #:lo12:SAMPLER_SIGNAL_INFO
        mov x8, #SYS_rt_tgsigqueueinfo
        svc #0
.Ltrap:
        udf #0
        label detour_end
        .cfi_endproc

        .balign 8
.Lall_signals:
        .quad -1

        .type arch_system_call, %function
        .cfi_startproc
        label arch_system_call
        bti c
        mov x8, x0
        mov x0, x1
        mov x1, x2
        mov x2, x3
        mov x3, x4
        mov x4, x5
        mov x5, x6
        svc #0
        ret
        .cfi_endproc
        .size arch_system_call, . - arch_system_call

/* enter_handler(number, info, context, frame record, handler). The frame starts with the info.
 * Unwinders know it by the two instructions that the handler returns to, if no table covers them. */
        label enter_handler
        bti c
        mov sp, x1
        mov x29, x3
        blr x4
        mov x8, #SYS_rt_sigreturn
        svc #0
