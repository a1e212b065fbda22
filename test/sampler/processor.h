/* What the programs of the sampler's tests must write for each processor. */
#ifndef AFDO_TEST_SAMPLER_PROCESSOR_H
#define AFDO_TEST_SAMPLER_PROCESSOR_H

#include <signal.h>
#include <string.h>

#define MACHINE_OF(context) (((ucontext_t *)(context))->uc_mcontext)

/* PC_OF, KEPT_OF and SECOND_OF read a signal's context: the second is a register that calls
 * preserve, and the third has a system call's second argument.
 *
 * SYSTEM_CALL makes one by an instruction of its own, behind a label, and with 77 in that preserved
 * register. */
#ifdef __aarch64__

#define PC_OF(context) ((char *)MACHINE_OF(context).pc)
#define KEPT_OF(context) ((long)MACHINE_OF(context).regs[19])
#define SECOND_OF(context) ((long)MACHINE_OF(context).regs[1])

enum { SYSTEM_CALL_BYTES = 4, PAGE_BYTES = 65536 /* at most */ };

#define SYSTEM_CALL(label, number, a, b, c, d)                                                     \
  ({                                                                                               \
    long with[] = {(long)(a), (long)(b), (long)(c), (long)(d)};                                    \
    register long x0 __asm__("x0") = with[0], x1 __asm__("x1") = with[1],                          \
                     x2 __asm__("x2") = with[2], x3 __asm__("x3") = with[3],                       \
                     x8 __asm__("x8") = (number), x19 __asm__("x19") = 77;                         \
    __asm__ volatile(label "svc #0"                                                                \
                     : "+r"(x0)                                                                    \
                     : "r"(x1), "r"(x2), "r"(x3), "r"(x8), "r"(x19)                                \
                     : "memory");                                                                  \
    x0;                                                                                            \
  })

#else

#define PC_OF(context) ((char *)MACHINE_OF(context).gregs[REG_RIP])
#define KEPT_OF(context) ((long)MACHINE_OF(context).gregs[REG_RBX])
#define SECOND_OF(context) ((long)MACHINE_OF(context).gregs[REG_RSI])

enum { SYSTEM_CALL_BYTES = 2, PAGE_BYTES = 4096 };

#define SYSTEM_CALL(label, number, a, b, c, d)                                                     \
  ({                                                                                               \
    long result = (number);                                                                        \
    register long r10 __asm__("r10") = (long)(d);                                                  \
    __asm__ volatile(label "syscall"                                                               \
                     : "+a"(result)                                                                \
                     : "D"((long)(a)), "S"(b), "d"(c), "r"(r10), "b"(77L)                          \
                     : "rcx", "r11", "memory");                                                    \
    result;                                                                                        \
  })

#endif

/* Writes a function that returns a small number, in at most 8 bytes. */
static inline void write_function(char *code, unsigned short value) {
#ifdef __aarch64__
  const unsigned words[] = {0x52800000 | value << 5, 0xd65f03c0}; /* mov w0, value; ret */
  memcpy(code, words, sizeof words);
  __builtin___clear_cache(code, code + sizeof words);
#else
  const unsigned char bytes[] = {0xb8, value, value >> 8, 0, 0, 0xc3}; /* mov eax, value; ret */
  memcpy(code, bytes, sizeof bytes);
#endif
}

#endif
