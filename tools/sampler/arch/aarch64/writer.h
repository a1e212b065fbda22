/* Writes the pieces that runs and links are made of. None of them changes a flag.
 *
 * A conditional branch may reach only 32 KB, and the stubs lie megabytes away. So it leads to a
 * *relay*: a plain jump in a pool of those, of which there is always one near the newest code. */
#ifndef AFDO_TOOLS_SAMPLER_ARCH_AARCH64_WRITER_H
#define AFDO_TOOLS_SAMPLER_ARCH_AARCH64_WRITER_H

#include "tools/sampler/arch/aarch64/switch.h"

/* An exclusive sequence is copied whole, even past the usual end of a run. */
enum { LONGEST_EXCLUSIVE = 16, LONGEST_RUN = MAX_RUN_INSTRUCTIONS + LONGEST_EXCLUSIVE };

typedef struct Writer {
  CodeCache *cache;
  uint32_t *at;
  /* Where what it has written starts: */
  uint32_t *start;
  uint32_t first_stub, first_relay;

  Borrowing borrowing;
  unsigned base;    /* with BORROWS_BASE, the register that points to the state */
  bool is_verbatim; /* the last origin is, and reaches up to here */
} Writer;

/* These bracket all writing. It starts at the end of the cache's code. */
Writer writer_open(CodeCache *cache);
void writer_close(Writer *writer);

static inline uint32_t *code_at(const CodeCache *cache, uint32_t offset) {
  return (uint32_t *)(cache->code + offset);
}

static inline void put(Writer *writer, uint32_t word) {
  *writer->at++ = word;
}

static inline void put_nop(Writer *writer) {
  put(writer, 0xd503201f);
}

/* Of 64 bits, at an offset from a register. */
void put_load(Writer *writer, unsigned number, unsigned base, unsigned offset);
void put_store(Writer *writer, unsigned number, unsigned base, unsigned offset);

void put_constant(Writer *writer, unsigned number, uint64_t value);
void put_state_address(Writer *writer, unsigned number);
void put_jump(Writer *writer, const void *target);

/* Loads the program's x28, while the log has that register. */
void put_programs_x28(Writer *writer, unsigned number);

/* Gives x28 the program's value, and borrows `base` to find the state by. */
void lend_x28(Writer *writer, unsigned base);
void take_x28_back(Writer *writer);

/* Borrows x0, to log the branch at `pc`. */
void begin_logging(Writer *writer, uint64_t pc);

/* Then logs it, and leaves x0 at SPILL_ENTERING. */
void put_entry(Writer *writer, TraceEntry entry);

/* For what comes next. */
void add_origin(Writer *writer, uint64_t pc, bool is_verbatim);

/* Makes sure of enough relays for a run. */
void reserve_relays(Writer *writer);

/* Returns the stub of a new exit, whose branch ends where the writer is. */
uint32_t *add_exit(Writer *writer, Exit exit);

/* A jump to a new exit, or a copy of a conditional branch that leads to one. */
void put_exit(Writer *writer, Exit exit);
void put_conditional_exit(Writer *writer, uint32_t word, Exit exit);

/* The branch with the opposite condition. */
uint32_t inverted(uint32_t word);

/* For a direct branch in the cache. The second returns false, and does nothing, if it is too far.
 */
uint32_t *target_of(const uint32_t *branch);
bool aim(uint32_t *branch, const void *target);

#endif
