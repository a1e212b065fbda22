/* The passages between the program and the sampler. switch.h describes them. */
#include "tools/sampler/arch/system.h"
#include "tools/sampler/arch/x86_64/switch.h"

#include <sys/syscall.h>

#define STATE(offset) .Lcode - STATE_BYTES + (offset)(%rip)
#define PORT(index) STATE(STATE_PORT + 8 * (index))

        .macro label name
        .globl \name
        .hidden \name
\name:
        .endm

/* Needs the siginfo in r10. */
        .macro raise_our_signal
        mov $SYS_getpid, %eax
        syscall
        mov %eax, %edi
        mov $SYS_gettid, %eax
        syscall
        mov %eax, %esi
        mov $SAMPLER_SIGNAL, %edx
        mov $SYS_rt_tgsigqueueinfo, %eax
        syscall
        .endm

        .section .rodata
.Lcode:
        label switch_enter
        .set number, 0
        .irp name, rax, rcx, rdx, rbx, rsp, rbp, rsi, rdi, r8, r9, r10, r11, r12, r13, r14, r15
        mov %\name, PORT(number)
        .set number, number + 1
        .endr
        lahf /* pushf and popf would cost more than all the rest */
        seto %al
        mov %rax, PORT(PORT_FLAGS)
        mov STATE(STATE_STACK), %rsp
        mov STATE(STATE_ENGINE), %rdi
        call *STATE(STATE_DISPATCH)
        test %rax, %rax
        jz .Lleave

        mov %rax, PORT(PORT_NEXT)
        mov PORT(PORT_FLAGS), %rax
        add $127, %al /* overflows if seto gave 1 */
        sahf
        mov PORT(0), %rax
        mov PORT(1), %rcx
        mov PORT(2), %rdx
        mov PORT(4), %rsp
        mov PORT(6), %rsi
        mov PORT(7), %rdi
        mov PORT(8), %r8
        mov PORT(9), %r9
        mov PORT(10), %r10
        mov PORT(11), %r11
        jmp *PORT(PORT_NEXT)

.Lleave:
        label switch_leave
        mov STATE(STATE_SIGNAL_INFO), %r10
        raise_our_signal
        jmp .Lleave /* the signal queue is full; the timer's signal will do as well */
        label switch_end

/* The unwind table lets the program's handlers unwind through a detour, as cancellation does. */
        .text
        .cfi_startproc simple
        .cfi_signal_frame
        .cfi_def_cfa %rsp, RED_ZONE + 8
        .cfi_offset %rip, -(RED_ZONE + 8)
        label detour_system_call
        syscall
        label detour_pause
        pushfq
        .cfi_adjust_cfa_offset 8
        .irp name, rax, rcx, rdx, rsi, rdi, r10, r11
        push %\name
        .cfi_adjust_cfa_offset 8
        .endr
        lea SAMPLER_SIGNAL_INFO(%rip), %r10
        raise_our_signal
        label detour_raised

        /* The signal is blocked, and will resume the recording when it no longer is. */
        .irp name, r11, r10, rdi, rsi, rdx, rcx, rax
        pop %\name
        .cfi_adjust_cfa_offset -8
        .endr
        popfq
        .cfi_adjust_cfa_offset -8
        ret $RED_ZONE
        label detour_end
        .cfi_endproc
