/* What the portable code and a port both know of Linux. */
#ifndef AFDO_TOOLS_SAMPLER_ARCH_SYSTEM_H
#define AFDO_TOOLS_SAMPLER_ARCH_SYSTEM_H

#include <signal.h>
#include <stdint.h>
#include <sys/syscall.h>

/* What our signal carries when the sampler raises it. */
extern const siginfo_t SAMPLER_SIGNAL_INFO;

/* Called once, before the two below. */
void system_start(void);

uint64_t system_page_bytes(void);
uint64_t system_round_to_pages(uint64_t bytes);

/* The sampler's one way from the program's addresses to its memory. */
static inline void *memory_at(uint64_t address) {
  return (void *)address; // NOLINT(performance-no-int-to-ptr)
}

#endif
