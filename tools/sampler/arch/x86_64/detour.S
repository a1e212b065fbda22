/* The passages between the sampler and the kernel. arch.h describes them. */
#include "tools/sampler/arch/x86_64/switch.h"

#include <sys/syscall.h>

#define SAVED(number) (DETOUR_PORT + 8 * (number))
#define SIG_SETMASK 2
#define SIGNAL_NUMBER_LIMIT 64

/* Neither this nor a system call changes the flags. It leaves the result in rcx too. */
        .macro set_mask new, old
        mov $SYS_rt_sigprocmask, %eax
        mov $SIG_SETMASK, %edi
        lea \new(%rbx), %rsi
        .ifb \old
        mov $0, %edx
        .else
        lea \old(%rbx), %rdx
        .endif
        mov $SIGNAL_NUMBER_LIMIT / 8, %r10d
        syscall
        mov %rax, %rcx
        .endm

        .macro load_arguments
        mov SAVED(0)(%rbx), %rax
        mov SAVED(2)(%rbx), %rdx
        mov SAVED(6)(%rbx), %rsi
        mov SAVED(7)(%rbx), %rdi
        mov SAVED(10)(%rbx), %r10
        .endm

/* DW_OP_breg3, with an offset of two bytes. */
#define AT_RBX(offset) 0x73, (offset) & 0x7f | 0x80, (offset) >> 7

        .macro describe_the_programs_frame
        .cfi_escape 0x0f, 4, AT_RBX(SAVED(4)), 0x06 /* the frame's address is the saved rsp */
        .cfi_escape 0x10, 3, 3, AT_RBX(SAVED(3))
        .cfi_escape 0x10, 16, 3, AT_RBX(DETOUR_PC)
        .endm

/* The thread has the program's registers, but rbx points to the Detour, and r11 is free. */
        .text
        .cfi_startproc simple
        .cfi_signal_frame
        describe_the_programs_frame
        label detour_start
        mov DETOUR_ENGINE_IS_TAKEN(%rbx), %r11
        movb $0, (%r11)
        set_mask DETOUR_OPEN_MASK
        jrcxz 1f
        jmp .Ltrap
1:      mov DETOUR_SIGNAL(%rbx), %rcx
        jrcxz 2f
        jmp .Lraise
2:      load_arguments
        label detour_call
        syscall
        label detour_returned
        mov %rax, SAVED(0)(%rbx)
        cmpq $0, DETOUR_STACK(%rbx)
        je .Lleave_with_flags_unknown
        set_mask DETOUR_BURST_MASK, DETOUR_MASK
        test %rax, %rax
        jnz .Lleave_with_flags_unknown
        mov DETOUR_STACK(%rbx), %rsp
        cld
        call *DETOUR_RESUME(%rbx)
        test %rax, %rax
        jz 3f
        jmp *%rax
3:      mov SAVED(4)(%rbx), %rsp
        mov SAVED(8)(%rbx), %r8
        mov SAVED(9)(%rbx), %r9
        set_mask DETOUR_MASK

.Lleave_with_flags_unknown:
        mov SAVED(PORT_FLAGS)(%rbx), %eax
        test $0x400, %eax
        jz 4f
        std
4:      xchg %al, %ah
        shl $4, %al /* the overflow flag is now its top bit */
        and $0x80, %al
        add %al, %al
        sahf
        load_arguments
        mov DETOUR_PC(%rbx), %rcx
        lea SYSTEM_CALL_BYTES(%rcx), %rcx
        mov %rbx, %r11
        mov SAVED(3)(%r11), %rbx
        .cfi_def_cfa %rsp, 0
        .cfi_same_value %rbx
        .cfi_register %rip, %rcx
        movb $0, DETOUR_IS_UNDER_WAY(%r11)
        label detour_left
        jmp *%rcx

        describe_the_programs_frame
.Lraise:
        label detour_raise
        mov DETOUR_PID(%rbx), %edi
        mov DETOUR_TID(%rbx), %esi
        mov %ecx, %edx
        lea SAMPLER_SIGNAL_INFO(%rip), %r10
        mov $SYS_rt_tgsigqueueinfo, %eax
        syscall
.Ltrap:
        ud2
        label detour_end
        .cfi_endproc

        .type arch_system_call, @function
        .cfi_startproc
        label arch_system_call
        mov %rdi, %rax
        mov %rsi, %rdi
        mov %rdx, %rsi
        mov %rcx, %rdx
        mov %r8, %r10
        mov %r9, %r8
        mov 8(%rsp), %r9
        syscall
        ret
        .cfi_endproc
        .size arch_system_call, . - arch_system_call

/* enter_handler(number, info, context, stack, handler) */
        label enter_handler
        mov %rcx, %rsp
        xor %eax, %eax
        jmp *%r8
