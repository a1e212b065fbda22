#include "tools/sampler/arch/system.h"

#include <sys/auxv.h>

/* A value that no other sender of our signal would give it. */
enum { OUR_MARK = 0x6166646f };

const siginfo_t SAMPLER_SIGNAL_INFO = {
    .si_signo = SAMPLER_SIGNAL, .si_code = SI_QUEUE, .si_value = {.sival_int = OUR_MARK}};

uint64_t system_page_bytes(void) {
  return getauxval(AT_PAGESZ);
}

uint64_t system_round_to_pages(uint64_t bytes) {
  uint64_t page = system_page_bytes();
  return (bytes + page - 1) / page * page;
}
