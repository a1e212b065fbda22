/* System calls that leave errno, and the vector registers, as the program had them. */
#ifndef AFDO_TOOLS_SAMPLER_ARCH_SYSTEM_H
#define AFDO_TOOLS_SAMPLER_ARCH_SYSTEM_H

#include <stdint.h>
#include <sys/syscall.h>

#define COUNT_OF(array) (sizeof(array) / sizeof *(array))

enum { PAGE_BYTES = 4096 };

/* Returns the negated errno on failure. */
static inline long arch_system_call(long number, long a, long b, long c, long d) {
  register long r10 __asm__("r10") = d;
  long result;
  __asm__ volatile("syscall"
                   : "=a"(result)
                   : "a"(number), "D"(a), "S"(b), "d"(c), "r"(r10)
                   : "rcx", "r11", "memory");
  return result;
}

/* The sampler's one way from the program's addresses to its memory. */
static inline void *memory_at(uint64_t address) {
  return (void *)address; // NOLINT(performance-no-int-to-ptr)
}

#endif
