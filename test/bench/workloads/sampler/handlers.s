# 6 MB of code for pauses.c: functions of ten branches each, which go by the bits of the argument.
# The assembler makes them in seconds, where a compiler would take minutes.

        .macro step
        testl $(256 << (\@ * 7 % 23)), %edi
        jz 1f
        imull $(\@ * 2 + 1001), %eax, %eax
        addl state(%rip), %eax
        leal 1000+\@(%rax), %ecx
        xorl $(\@ + 1000), %ecx
        movl %ecx, state(%rip)
1:
        .endm

        .macro handler
        .text
handler\@:
        .cfi_startproc
        movl %edi, %eax
        .rept 10
        step
        .endr
        ret
        .cfi_endproc
        .data
        .quad handler\@
        .endm

        .data
        .globl handlers, handler_count
        .balign 8
handlers:
        .rept 15600
        handler
        .endr
handler_count:
        .quad (handler_count - handlers) / 8
state:
        .long 0

        .section .note.GNU-stack, "", @progbits
