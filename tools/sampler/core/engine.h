/* An engine is what a thread needs to run from a copy: a code cache, a log and a stack.
 *
 * A thread takes a whole engine, up to its next system call at most. So nothing in it needs a lock,
 * and there are only as many as there were threads in a copy at once. */
#ifndef AFDO_TOOLS_SAMPLER_CORE_ENGINE_H
#define AFDO_TOOLS_SAMPLER_CORE_ENGINE_H

#include "tools/sampler/core/cfi.h"
#include "tools/sampler/core/modules.h"

enum {
  /* The dispatcher looks at the clock after this many branches, and empties the log. */
  LOG_LIMIT = 256,
  LOG_ENTRIES = 2048, /* up to its guard page */
  FRAME_CACHE_BITS = 11,
};

typedef struct CachedFrame {
  uint64_t pc;
  CodeAddress address;
  FrameRule rule;
} CachedFrame;

// NOLINTNEXTLINE(clang-analyzer-optin.performance.Padding): the code follows its last member.
typedef struct Engine {
  GuardState guard;
  volatile bool is_guarded;

  bool must_be_emptied;
  uint32_t switch_bytes;
  /* The bytes of code that it has addresses for, and memory for. The tables are in proportion. */
  uint32_t capacity, room;
  void *mapping;
  size_t mapping_bytes;
  _Atomic bool *is_taken;
  uint64_t epoch;
  TraceEntry *log;
  const Module *module; /* the one that was last asked for */
  Exit *linking;        /* the exit that leads to the run being translated, or NULL */
  Modules modules;
  CachedFrame frames[1 << FRAME_CACHE_BITS];
  CodeCache cache;
} Engine;

/* Returns NULL if none is free. To be called within a session, and followed by engine_refresh(). */
Engine *engine_acquire(Dispatcher *dispatch);

static inline void engine_release(Engine *engine) {
  *engine->is_taken = false;
}

/* Empties the cache if it is full, or if the program's code may have changed. */
void engine_refresh(Engine *engine);

/* False once the program's code may have changed. */
bool engine_is_fresh(Engine *engine);

/* Runs work that may fault on the program's memory, which ends it early. For the dispatcher. */
void engine_guard(Engine *engine, GuardedWork *work, uint64_t pc, bool calls_library);

/* The module that holds `pc`, or NULL. For the dispatcher. */
const Module *engine_module(Engine *engine, uint64_t pc);

/* Returns the block at `pc`, translating it if need be, and links any exit to it. Returns NULL if
 * that code cannot be followed, or the engine must be emptied. For the dispatcher. */
const Block *engine_block(Engine *engine, uint64_t pc, Exit *exit);

/* Sends each thread that is in a copy to the dispatcher, at its next indirect branch or sooner. */
void engines_interrupt(void);

/* While no thread can enter the session: frees the engines that are not taken. Returns whether that
 * was all of them. */
bool engines_destroy(void);

void engines_after_fork(void);

#endif
