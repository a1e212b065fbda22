#include "tools/sampler/arch/system.h"

#include <sys/auxv.h>

/* A value that no other sender of our signal would give it. */
enum { OUR_MARK = 0x6166646f };

/* It passes for a timer's, since exec discards those. Any other would end the next program. */
const siginfo_t SAMPLER_SIGNAL_INFO = {
    .si_code = SI_TIMER, ._sifields._timer = {.si_tid = -1, .si_sigval.sival_int = OUR_MARK}};

static uint64_t page_bytes;

void system_start(void) {
  page_bytes = getauxval(AT_PAGESZ);
}

uint64_t system_page_bytes(void) {
  return page_bytes;
}

uint64_t system_round_to_pages(uint64_t bytes) {
  return (bytes + page_bytes - 1) & -page_bytes;
}
