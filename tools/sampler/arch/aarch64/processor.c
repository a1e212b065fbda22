/* What the sampler needs of the processor itself: its features, its clock and its caches. */
#include "tools/sampler/arch/aarch64/switch.h"

#include <string.h>
#include <sys/auxv.h>

/* Fields of CTR_EL0. A line's size is given as a power of two of words. */
enum { CODE_LINE_SHIFT = 0, DATA_LINE_SHIFT = 16, NEEDS_NO_CLEANING = 28, NEEDS_NO_INVALIDATING };

/* On some processors it takes the kernel to read that register. */
static uint32_t cache_type;
static bool has_sve;

bool processor_has_tags, processor_has_overlays;

bool processor_has_shadow_stack(void) {
  register uint64_t missing __asm__("x16") = 1;
  __asm__ volatile("hint #40" : "+r"(missing)); /* chkfeat, which an older processor skips */
  return !missing;
}

SamplerProblem arch_start(void) {
  const uint64_t permission_overlays = 1UL << 63; /* HWCAP2_POE */
  uint64_t type;
  __asm__("mrs %0, ctr_el0" : "=r"(type));
  cache_type = (uint32_t)type;
  has_sve = getauxval(AT_HWCAP) & HWCAP_SVE;
  processor_has_tags = getauxval(AT_HWCAP2) & HWCAP2_MTE;
  processor_has_overlays = getauxval(AT_HWCAP2) & permission_overlays;
  return processor_has_shadow_stack() ? PROBLEM_SHADOW_STACK : PROBLEM_NONE;
}

static uint64_t line_bytes(unsigned shift) {
  return sizeof(uint32_t) << aarch64_field(cache_type, shift, 4);
}

/* __builtin___clear_cache would call libgcc, which a program may bind lazily. */
void processor_sync_code(const void *start, const void *end) {
  uint64_t line = line_bytes(DATA_LINE_SHIFT);
  if (!aarch64_field(cache_type, NEEDS_NO_CLEANING, 1))
    for (uint64_t at = (uint64_t)start & -line; at < (uint64_t)end; at += line)
      __asm__ volatile("dc cvau, %0" : : "r"(at) : "memory");
  __asm__ volatile("dsb ish" : : : "memory");
  if (!aarch64_field(cache_type, NEEDS_NO_INVALIDATING, 1)) {
    line = line_bytes(CODE_LINE_SHIFT);
    for (uint64_t at = (uint64_t)start & -line; at < (uint64_t)end; at += line)
      __asm__ volatile("ic ivau, %0" : : "r"(at) : "memory");
    __asm__ volatile("dsb ish" : : : "memory");
  }
  __asm__ volatile("isb" : : : "memory");
}

uint32_t arch_write_switch(CodeCache *cache) {
  uint32_t size = (uint32_t)((uintptr_t)switch_end - (uintptr_t)switch_enter);
  memcpy(cache->code, switch_enter, size);
  processor_sync_code(cache->code, cache->code + size);
  cache->state.port[PORT_HAS_SVE] = has_sve;
  return size;
}

void arch_copy_out(TraceEntry *to, const TraceEntry *from, uint32_t count) {
  memcpy(to, from, count * sizeof *to);
}

uint64_t arch_ticks(void) {
  uint64_t ticks;
  __asm__ volatile("mrs %0, cntvct_el0" : "=r"(ticks));
  return ticks;
}
