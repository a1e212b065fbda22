/* What the sampler needs of the processor itself: its features, its clock, and saving its vector
 * registers. */
#include "tools/sampler/arch/assembly.h"

#include <cpuid.h>
#include <string.h>

enum { VECTOR_COMPONENTS = 0xe7 }; /* x87, SSE, AVX and AVX-512, which fit in a page */

/* What a GuardState holds. */
typedef struct __attribute__((may_alias)) Guard {
  uint8_t vectors[4096];
  void *recovery[5]; /* for __builtin_longjmp */
} Guard;

_Static_assert(sizeof(Guard) <= sizeof(GuardState), "arch.h");

SamplerProblem arch_start(void) {
  unsigned a, b, c, d;
  if (!__get_cpuid(1, &a, &b, &c, &d) || !(c & bit_OSXSAVE))
    return PROBLEM_NO_XSAVE;
  /* Translated calls do not push to a shadow stack. Without one, this instruction does nothing. */
  uint64_t shadow_stack = 0;
  __asm__ volatile("rdsspq %0" : "+r"(shadow_stack));
  if (shadow_stack)
    return PROBLEM_SHADOW_STACK;
  return PROBLEM_NONE;
}

uint32_t arch_write_switch(CodeCache *cache) {
  uint32_t size = (uint32_t)((uintptr_t)switch_end - (uintptr_t)switch_enter);
  memcpy(cache->code, switch_enter, size);
  return size;
}

void arch_copy_out(TraceEntry *to, const TraceEntry *from, uint32_t count) {
#pragma GCC unroll 4
  for (uint32_t i = 0; i < count; i++)
    __asm__("movnti %1, %0" : "=m"(to[i]) : "r"(from[i]));
}

uint64_t arch_ticks(void) {
  return __builtin_ia32_rdtsc();
}

__attribute__((noinline)) static void attempt(Guard *guard, GuardedWork *work,
                                              struct Engine *engine, uint64_t pc) {
  if (!__builtin_setjmp(guard->recovery))
    work(engine, pc);
}

static _Noreturn void recover(Guard *guard) {
  __builtin_longjmp(guard->recovery, 1);
}

void arch_run_guarded(GuardState *guard, GuardedWork *work, struct Engine *engine, uint64_t pc,
                      bool calls_library) {
  Guard *saved = (Guard *)guard;
  if (calls_library)
    __asm__ volatile("xsave64 %0" : "+m"(saved->vectors) : "a"(VECTOR_COMPONENTS), "d"(0));
  attempt(saved, work, engine, pc);
  if (calls_library)
    __asm__ volatile("xrstor64 %0" : : "m"(saved->vectors), "a"(VECTOR_COMPONENTS), "d"(0));
}

void arch_abandon_guarded(GuardState *guard, ucontext_t *context) {
  context->uc_mcontext.gregs[REG_RIP] = (greg_t)recover;
  context->uc_mcontext.gregs[REG_RDI] = (greg_t)guard;
}
