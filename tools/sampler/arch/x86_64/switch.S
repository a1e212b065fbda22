/* The switch, which lies at the start of each cache. code_cache.h describes it. */
#include "tools/sampler/arch/x86_64/switch.h"

#define STATE(offset) .Lcode - STATE_BYTES + (offset)(%rip)
#define PORT(index) STATE(STATE_PORT + 8 * (index))

        .macro load_or_store how
        .set number, 0
        .irp name, rax, rcx, rdx, rbx, rsp, rbp, rsi, rdi, r8, r9, r10, r11, r12, r13, r14, r15
        .if number == 11
        \how \name, STATE_LOG
        .else
        \how \name, (STATE_PORT + 8 * number)
        .endif
        .set number, number + 1
        .endr
        .endm

        .macro store name, offset
        mov %\name, STATE(\offset)
        .endm

        .macro load name, offset
        mov STATE(\offset), %\name
        .endm

/* For the look-up, to which pushf and popf would add more than all the rest. */
        .macro give_back_flags_and_registers
        add $127, %al /* overflows if seto gave 1 */
        sahf
        mov PORT(0), %rax
        mov PORT(2), %rdx
        mov PORT(PORT_SCRATCH), %rcx
        .endm

        .section .rodata
        .balign 64
.Lcode:
        label switch_enter
        load_or_store store
        mov STATE(STATE_STACK), %rsp
        pushfq
        popq PORT(PORT_FLAGS)
        cld
        label switch_dispatch
        mov STATE(STATE_STACK), %rsp
        mov STATE(STATE_ENGINE), %rdi
        call *STATE(STATE_DISPATCH)
        mov %rax, PORT(PORT_NEXT)
        pushq PORT(PORT_FLAGS)
        popfq
        load_or_store load
        jmp *PORT(PORT_NEXT)

/* An indirect branch comes with its target in rcx, which it has borrowed, and with the first word
 * of its entry in the log. A call has put its kind in the second word too. */
        .balign 64
        label switch_look_up
        movl $0, 4(%r11)
        label switch_look_up_call
        mov %rax, PORT(0)
        mov %rdx, PORT(2)
        lahf
        seto %al
        mov %rcx, STATE(STATE_TARGET)
        cmp STATE(STATE_LOOK_LIMIT), %r11
        jae .Lmissed
        mov %ecx, %edx
        and $(SWITCH_TARGET_SETS - 1) << SWITCH_TARGET_SHIFT, %edx
        lea STATE(-SWITCH_TARGET_SETS * 32), %rcx
        lea (%rcx, %rdx, 32 >> SWITCH_TARGET_SHIFT), %rdx
        mov STATE(STATE_TARGET), %rcx
        cmp (%rdx), %rcx
        jne .Lsecond
.Lfound:
        mov 12(%rdx), %ecx
        or %ecx, 4(%r11)
        add $8, %r11
        mov 8(%rdx), %edx
        lea .Lcode(%rip), %rcx
        add %rdx, %rcx
        mov %rcx, PORT(PORT_NEXT)
        give_back_flags_and_registers
        jmp *PORT(PORT_NEXT)
.Lsecond:
        add $16, %rdx
        cmp (%rdx), %rcx
        je .Lfound
.Lmissed:
        give_back_flags_and_registers
        movl $SWITCH_EXIT_INDIRECT, STATE(STATE_EXIT)
        jmp .Lcode

        label switch_other_stack
        movl $0, 4(%r11)
        mov %rcx, STATE(STATE_TARGET)
        mov PORT(PORT_SCRATCH), %rcx
        movl $SWITCH_EXIT_OTHER_STACK, STATE(STATE_EXIT)
        jmp .Lcode
        .balign 64
        label switch_end
