/* The code cache: copies of the program's code, which log the branches that they take.
 *
 * A port writes the copies, and links them to each other when the dispatcher tells it to. An exit
 * that is not linked yet leads to the *switch*, at the start of the code. That saves the program's
 * registers, calls the dispatcher on another stack, and goes on at the code that this returns. Its
 * state lies just in front of the code, which reaches it by relative addresses.
 *
 * A copy also comes to the dispatcher once the log has passed its limit. Only backward and indirect
 * branches check that. What gets much further without one faults on a guard page. */
#ifndef AFDO_TOOLS_SAMPLER_ARCH_CODE_CACHE_H
#define AFDO_TOOLS_SAMPLER_ARCH_CODE_CACHE_H

#include "tools/sampler/channel.h"

enum {
  /* A run is a copy of straight-line code, through conditional branches that are not taken. */
  MAX_RUN_INSTRUCTIONS = 40,
  /* What one run and one link can add, of code or of stubs, and to each table. */
  MAX_RUN_BYTES = MAX_RUN_INSTRUCTIONS * 96,
  MAX_RUN_ITEMS = MAX_RUN_INSTRUCTIONS * 3,
  BLOCK_LIST_BITS = 15,
  TARGET_SETS = 1 << 14,
  TARGET_SHIFT = 3,
  SWITCH_STATE_BYTES = 4096,
  SOURCE_DATA_RANGES = 4,
};

typedef struct AddressRange {
  uint64_t start, end;
} AddressRange;

/* A segment of the program's code. */
typedef struct CodeSource {
  AddressRange code;
  CodeAddress first;                     /* of its start */
  AddressRange data[SOURCE_DATA_RANGES]; /* of its file, where a table of addresses could be */
} CodeSource;

/* The start of a run. */
typedef struct Block {
  uint64_t pc;
  uint32_t code; /* its offset */
  CodeAddress address;
} Block;

typedef struct ListedBlock {
  Block block;
  uint32_t next; /* 1 plus the index of another with the same hash, or 0 */
} ListedBlock;

typedef enum ExitKind {
  EXIT_ONWARD,      /* it has logged any branch already */
  EXIT_CONDITIONAL, /* its link will log the branch */
  EXIT_UNLINKABLE,  /* a conditional branch that could not be run again after a fault */
  EXIT_REPEAT,      /* an instruction that may take long comes next, behind the exit's jump */
  EXIT_SYSTEM_CALL,
  EXIT_STOP, /* at something that must not run from a copy */
  /* Each of the rest is one exit, with this number as its index. Its target is in the state. */
  EXIT_START,
  EXIT_INDIRECT,    /* the next entry of the log lacks only its target's address */
  EXIT_OTHER_STACK, /* the same, just after the stack pointer was loaded */
  EXIT_RESUME,      /* after a system call */
  EXIT_LOG_FULL,
  EXIT_FAULT,
  FIRST_RUN_EXIT,
} ExitKind;

/* A way out of a run. */
typedef struct Exit {
  uint64_t pc;
  int32_t distance; /* from there to its target; for EXIT_REPEAT, the bytes of one round */
  CodeAddress address;
  uint32_t jump;   /* the offset of the end of the code that jumps to its stub */
  uint32_t linked; /* the offset of the code that it has been linked to, or 0 */
  uint8_t kind;
  uint8_t length;  /* of a conditional branch */
  uint8_t counter; /* for EXIT_REPEAT, the register with the number of rounds */
  bool is_backward;
} Exit;

/* Which instruction a piece of a run stands for, in case it faults. */
typedef struct Origin {
  uint64_t pc;
  uint32_t code;
  bool is_verbatim; /* then it may be any number of instructions, and each is as long as it was */
  uint8_t port[3];  /* which registers do not have the program's values */
} Origin;

struct Engine;

/* Returns the code to go on with. */
typedef const uint8_t *Dispatcher(struct Engine *engine);

typedef struct SwitchState {
  /* The switch calls `dispatch(engine)`, with the stack pointer at `stack`. */
  Dispatcher *dispatch;
  struct Engine *engine;
  void *stack;

  TraceEntry *log;                /* where the next entry goes; a copy has this in a register */
  TraceEntry *_Atomic look_limit; /* the limit for indirect branches, which any thread may clear */
  uint64_t target;
  uint32_t exit; /* an index in CodeCache.exits */

  uint64_t port[500]; /* the program's registers, and whatever else the port keeps */
} SwitchState;

// NOLINTNEXTLINE(clang-analyzer-optin.performance.Padding): its pages have different protections.
typedef struct CodeCache {
  /* Stubs lie apart from the runs, as each is used about once. Both are offsets in `code`. */
  uint32_t code_used, stubs_used;
  uint32_t exit_count, origin_count, block_count;
  uint32_t newest_exits; /* the first of a run that is still the last thing in the code */
  TraceEntry *log_limit;
  Exit *exits;
  Origin *origins; /* by code offset */
  ListedBlock *blocks;
  uint32_t block_lists[1 << BLOCK_LIST_BITS];

  /* The latest targets of indirect branches, which the switch's code looks up by itself. */
  _Alignas(SWITCH_STATE_BYTES) Block targets[TARGET_SETS][2];
  SwitchState state;
  _Alignas(SWITCH_STATE_BYTES) uint8_t code[];
} CodeCache;

static inline CodeAddress source_address(const CodeSource *source, uint64_t pc) {
  return source->first + (uint32_t)(pc - source->code.start);
}

static inline bool range_holds(AddressRange range, uint64_t address) {
  return range.start <= address && address < range.end;
}

static inline uint32_t hash_pc(uint64_t pc, unsigned bits) {
  return (uint32_t)(pc * 0x9e3779b97f4a7c15 >> (64 - bits));
}

/* NULL if there is none. */
static inline const Block *cache_find_block(const CodeCache *cache, uint64_t pc) {
  uint32_t number = cache->block_lists[hash_pc(pc, BLOCK_LIST_BITS)];
  while (number && cache->blocks[number - 1].block.pc != pc)
    number = cache->blocks[number - 1].next;
  return number ? &cache->blocks[number - 1].block : NULL;
}

static inline void cache_add_block(CodeCache *cache, Block block) {
  uint32_t *list = &cache->block_lists[hash_pc(block.pc, BLOCK_LIST_BITS)];
  cache->blocks[cache->block_count++] = (ListedBlock){block, *list};
  *list = cache->block_count;
}

#endif
