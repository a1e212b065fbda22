# Macros, repetition, conditions and expressions, as hand-written assembly has them.
	.macro	round a, b, c, shift
	.if	\shift % 3 == 0
	addl	%\b, %\a
	.elseif	\shift & 1
	xorl	$(\shift * 0x01010101) >> 3, %\a
	.else
	leal	\shift * 4 + 1(%\b, %\c), %\a
	.endif
	roll	$\shift % 31 + 1, %\a
	.endm

	.macro	entries count, value
	.if	\count
	.ifnc	\value, 0
	.long	(\value * 2654435761) & 0xffffffff
	.endif
	entries	(\count - 1), \value + \count
	.endif
	.endm

	.set	step, 0
	.rept	2500
	.text
	.irp	register, eax, ebx, esi, edi
	round	\register, ecx, edx, (step % 29)
	.endr
	.data
	entries	6, step
	.irpc	digit, 0123
	.ascii	"row \digit"
	.endr
	.set	step, step + 1
	.endr
