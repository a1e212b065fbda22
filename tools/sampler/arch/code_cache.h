/* The code cache: copies of the program's code, which a port writes and the dispatcher links.
 *
 * The code starts with the *switch*, to which every exit from a copy jumps. The switch saves the
 * program's registers, calls the dispatcher on another stack, and goes on at the code that this
 * returns. Its state lies just in front of the code, which reaches it by relative addresses. */
#ifndef AFDO_TOOLS_SAMPLER_ARCH_CODE_CACHE_H
#define AFDO_TOOLS_SAMPLER_ARCH_CODE_CACHE_H

#include <signal.h>
#include <stdbool.h>
#include <stdint.h>

/* Only the pages in use take memory. A full cache is emptied and filled again. */
enum {
  CODE_BYTES = 24 << 20,
  MAX_EXITS = 384 * 1024,
  MAX_ORIGINS = 2 << 20,
  MAX_BLOCK_INSTRUCTIONS = 48, /* code behind a taken branch is copied in vain */
  MAX_BLOCK_BYTES = MAX_BLOCK_INSTRUCTIONS * 64,
  SWITCH_STATE_BYTES = 4096,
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
  bool indirect; /* the target is in SwitchState.target */
} Exit;

/* Which instruction a piece of translated code stands for, in case it faults. */
typedef struct Origin {
  uint64_t pc;
  uint32_t code_offset;
  int32_t borrowed; /* the port's number for a register that the copy has borrowed, or -1 */
} Origin;

struct Engine;

/* Returns the code to go on with, or NULL to end the burst. */
typedef const uint8_t *Dispatcher(struct Engine *engine);

typedef struct SwitchState {
  /* The switch calls `dispatch(engine)`, with the stack pointer at `stack`. */
  Dispatcher *dispatch;
  struct Engine *engine;
  void *stack;
  const siginfo_t *signal_info; /* for raising our signal */

  /* Set before the jump to the switch. */
  uint64_t target; /* of an indirect exit */
  uint32_t exit;   /* an index in CodeCache.exits */

  uint64_t port[500]; /* the program's registers, and whatever else the port keeps */
} SwitchState;

// NOLINTNEXTLINE(clang-analyzer-optin.performance.Padding): its pages have different protections.
typedef struct CodeCache {
  uint32_t code_used, exit_count, origin_count;
  Exit exits[MAX_EXITS];
  Origin origins[MAX_ORIGINS]; /* by code offset */

  _Alignas(SWITCH_STATE_BYTES) SwitchState state;
  _Alignas(SWITCH_STATE_BYTES) uint8_t code[CODE_BYTES];
} CodeCache;

#endif
