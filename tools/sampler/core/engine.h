/* An engine is what a burst needs: a cache of translated code, its tables, and a stack.
 *
 * A thread takes a whole engine for one burst. So nothing in it needs a lock, and there are only as
 * many as there were threads in a burst at once. It is one mapping, in which translated code
 * reaches the engine's state by relative addresses, without a register. */
#ifndef AFDO_TOOLS_SAMPLER_CORE_ENGINE_H
#define AFDO_TOOLS_SAMPLER_CORE_ENGINE_H

#include "tools/sampler/core/cfi.h"
#include "tools/sampler/core/modules.h"

/* Only the pages in use take memory. A full cache is emptied and filled again. */
enum {
  ENGINE_STACK_BYTES = 256 * 1024,
  CODE_BYTES = 24 << 20,
  MAX_BLOCKS = 96 * 1024,
  BLOCK_TABLE_BITS = 17,
  MAX_EXITS = 384 * 1024,
  MAX_ORIGINS = 2 << 20,
  FRAME_CACHE_BITS = 12,
};

/* A copy of straight-line code, through conditional branches that are not taken. */
typedef struct Block {
  uint64_t pc, channel_pc;
  const uint8_t *code;
} Block;

/* The dispatcher relies on the order: branches first, and last those that end the burst. */
typedef enum ExitKind {
  EXIT_BRANCH,      /* a call or a jump, which may lead to a stub that has no unwind table */
  EXIT_SAFE_BRANCH, /* a conditional branch or a return */
  EXIT_ONWARD,      /* no branch: the block was long enough */
  EXIT_START,
  EXIT_SYSTEM_CALL,
  EXIT_STOP, /* at something that must not run from a copy */
} ExitKind;

/* A way out of a block. */
typedef struct Exit {
  uint64_t channel_from;
  Block to; /* its code is NULL until the exit is first taken. An indirect exit's latest target. */
  ExitKind kind;
  bool indirect; /* the target is in SwitchState */
} Exit;

/* The exits by which signal handlers enter the dispatcher. */
enum { EXIT_INDEX_START, EXIT_INDEX_FAULT, FIRST_BLOCK_EXIT };

/* Which instruction a piece of translated code stands for, in case it faults. */
typedef struct Origin {
  uint64_t pc;
  uint32_t code_offset;
  int32_t borrowed; /* the register whose value is in SwitchState.scratch, or -1 */
} Origin;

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

// NOLINTNEXTLINE(clang-analyzer-optin.performance.Padding): its pages have different protections.
typedef struct Engine {
  uint8_t guard_page[PAGE_BYTES];
  uint8_t stack[ENGINE_STACK_BYTES];
  uint8_t vector_state[PAGE_BYTES];
  void *recovery[5]; /* for __builtin_longjmp */
  volatile bool guarded;

  uint32_t number;
  uint64_t epoch;
  bool full;
  Burst burst;
  uint32_t code_used, block_count, exit_count, origin_count;
  Modules modules;
  CachedFrame frames[1 << FRAME_CACHE_BITS];
  uint32_t block_table[1 << BLOCK_TABLE_BITS]; /* index + 1, by the hash of the pc */
  Block blocks[MAX_BLOCKS];
  Exit exits[MAX_EXITS];
  Origin origins[MAX_ORIGINS]; /* by code offset */

  _Alignas(PAGE_BYTES) SwitchState state;
  _Alignas(PAGE_BYTES) uint8_t code[CODE_BYTES];
} Engine;

typedef const uint8_t *Dispatcher(Engine *engine);

/* Returns an engine whose cache is valid, or NULL. For signal handlers. */
Engine *engine_acquire(Dispatcher *dispatch);
void engine_release(Engine *engine);

/* Runs work that may call other libraries, and may fault on the program's memory. The program's
 * vector registers are kept. Returns false if it faulted. For the dispatcher. */
bool engine_guard(Engine *engine, void (*work)(Engine *engine, uint64_t pc), uint64_t pc);

/* Where the fault handler sends guarded work. */
_Noreturn void engine_recover(Engine *engine);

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
