/* An engine is what a burst needs: a cache of translated code, its tables, and a stack.
 *
 * A thread takes a whole engine for one burst. So nothing in it needs a lock, and there are only as
 * many as there were threads in a burst at once. */
#ifndef AFDO_TOOLS_SAMPLER_CORE_ENGINE_H
#define AFDO_TOOLS_SAMPLER_CORE_ENGINE_H

#include "tools/sampler/core/cfi.h"
#include "tools/sampler/core/modules.h"

/* Only the pages in use take memory. */
enum {
  ENGINE_STACK_BYTES = 256 * 1024,
  MAX_BLOCKS = 96 * 1024,
  BLOCK_TABLE_BITS = 17,
  FRAME_CACHE_BITS = 12,
};

/* The exits by which signal handlers enter the dispatcher. */
enum { EXIT_INDEX_START, EXIT_INDEX_FAULT, FIRST_BLOCK_EXIT };

typedef struct CachedFrame {
  uint64_t pc, to_channel;
  FrameRule rule;
} CachedFrame;

typedef enum Ending { ENDING_DONE, ENDING_SYSTEM_CALL, ENDING_STOPPED } Ending;

typedef struct Burst {
  ChannelSlot *slot;
  uint32_t branch_count; /* in the slot */
  uint32_t cut_at;       /* the count from which the slot is closed at the next safe branch */
  uint32_t branches_left;
  uint64_t signal_mask; /* the program's */
  uint64_t resume_pc;
  Ending ending;
  siginfo_t held; /* unless its number is 0 */
} Burst;

// NOLINTNEXTLINE(clang-analyzer-optin.performance.Padding): the stack and the code are at its ends.
typedef struct Engine {
  uint8_t stack[ENGINE_STACK_BYTES];
  GuardState guard;
  volatile bool guarded;

  bool full;
  uint32_t number, switch_bytes;
  uint64_t epoch;
  Burst burst;
  uint32_t block_count;
  Modules modules;
  CachedFrame frames[1 << FRAME_CACHE_BITS];
  uint32_t block_table[1 << BLOCK_TABLE_BITS]; /* index + 1, by the hash of the pc */
  Block blocks[MAX_BLOCKS];
  CodeCache cache;
} Engine;

/* Returns an engine whose cache is valid, or NULL. For signal handlers. */
Engine *engine_acquire(Dispatcher *dispatch);
void engine_release(Engine *engine);

/* Runs work that may call other libraries, and may fault on the program's memory, which ends it
 * early. The program's vector registers are kept. For the dispatcher. */
void engine_guard(Engine *engine, GuardedWork *work, uint64_t pc);

/* Adds the block that starts at `pc`, unless that code cannot be followed or the engine is full.
 * Must run under engine_guard(). */
void engine_add_block(Engine *engine, uint64_t pc);

static inline uint32_t engine_hash_pc(uint64_t pc, unsigned bits) {
  return (uint32_t)(pc * 0x9e3779b97f4a7c15 >> (64 - bits));
}

/* The block's place in the table, which holds 0 if there is no such block. */
static inline uint32_t *engine_block_entry(Engine *engine, uint64_t pc) {
  for (uint32_t i = engine_hash_pc(pc, BLOCK_TABLE_BITS);; i = (i + 1) % (1 << BLOCK_TABLE_BITS))
    if (!engine->block_table[i] || engine->blocks[engine->block_table[i] - 1].pc == pc)
      return &engine->block_table[i];
}

#endif
