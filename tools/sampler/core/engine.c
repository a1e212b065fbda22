#include "tools/sampler/core/engine.h"

#include <stddef.h>
#include <string.h>
#include <sys/mman.h>

enum {
  MAX_ENGINES = 256,
  VECTOR_COMPONENTS = 0xe7, /* x87, SSE, AVX and AVX-512, which fit in a page */
};

_Static_assert(offsetof(Engine, code) - offsetof(Engine, state) == STATE_BYTES, "switch.S");
_Static_assert(offsetof(SwitchState, flags) == STATE_FLAGS, "switch.S");
_Static_assert(offsetof(SwitchState, next) == STATE_NEXT, "switch.S");
_Static_assert(offsetof(SwitchState, stack) == STATE_STACK, "switch.S");
_Static_assert(offsetof(SwitchState, engine) == STATE_ENGINE, "switch.S");
_Static_assert(offsetof(SwitchState, dispatch) == STATE_DISPATCH, "switch.S");
_Static_assert(offsetof(SwitchState, signal_info) == STATE_SIGNAL_INFO, "switch.S");

/* After a fork, the engines of the threads that are gone stay taken, in whatever state. */
static _Atomic bool taken[MAX_ENGINES];
static Engine *engines[MAX_ENGINES];

static uint32_t switch_bytes(void) {
  return (uint32_t)((uintptr_t)switch_end - (uintptr_t)switch_enter);
}

static void empty_cache(Engine *engine, uint64_t epoch) {
  if (engine->block_count)
    memset(engine->block_table, 0, sizeof engine->block_table);
  if (engine->modules.count)
    memset(engine->frames, 0, sizeof engine->frames);
  engine->epoch = epoch;
  engine->full = false;
  engine->code_used = switch_bytes();
  engine->block_count = engine->origin_count = 0;
  engine->modules.count = engine->modules.sequence_count = 0;
  engine->exits[EXIT_INDEX_START] = (Exit){.kind = EXIT_START, .indirect = true};
  engine->exits[EXIT_INDEX_FAULT] = (Exit){.kind = EXIT_STOP, .indirect = true};
  engine->exit_count = FIRST_BLOCK_EXIT;
}

static Engine *create(uint32_t number, Dispatcher *dispatch) {
  Engine *engine = mmap(NULL, sizeof *engine, PROT_READ | PROT_WRITE,
                        MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
  if (engine == MAP_FAILED)
    return NULL;
  if (arch_system_call(SYS_mprotect, (long)engine->guard_page, PAGE_BYTES, PROT_NONE, 0) != 0 ||
      arch_system_call(SYS_mprotect, (long)engine->code, CODE_BYTES,
                       PROT_READ | PROT_WRITE | PROT_EXEC, 0) != 0) {
    munmap(engine, sizeof *engine);
    return NULL;
  }
  engine->number = number;
  engine->full = true;
  engine->state = (SwitchState){.stack = engine->stack + sizeof engine->stack,
                                .engine = engine,
                                .dispatch = dispatch,
                                .signal_info = &SAMPLER_SIGNAL_INFO};
  memcpy(engine->code, switch_enter, switch_bytes());
  return engine;
}

Engine *engine_acquire(Dispatcher *dispatch) {
  uint64_t epoch = modules_epoch;
  if (modules_are_changing())
    return NULL;
  for (uint32_t i = 0; i < MAX_ENGINES; i++) {
    if (taken[i] || atomic_exchange(&taken[i], true))
      continue;
    if (!engines[i])
      engines[i] = create(i, dispatch);
    Engine *engine = engines[i];
    if (!engine) {
      sampler_report(PROBLEM_NO_CODE_MEMORY);
      taken[i] = false;
    } else if (engine->full || engine->epoch != epoch ||
               !modules_are_still_loaded(&engine->modules)) {
      empty_cache(engine, epoch);
    }
    return engine;
  }
  return NULL;
}

void engine_release(Engine *engine) {
  taken[engine->number] = false;
}

__attribute__((noinline)) static bool attempt(Engine *engine, void (*work)(Engine *, uint64_t),
                                              uint64_t pc) {
  if (__builtin_setjmp(engine->recovery))
    return false;
  work(engine, pc);
  return true;
}

void engine_recover(Engine *engine) {
  __builtin_longjmp(engine->recovery, 1);
}

bool engine_guard(Engine *engine, void (*work)(Engine *engine, uint64_t pc), uint64_t pc) {
  __asm__ volatile("xsave64 %0" : "+m"(engine->vector_state) : "a"(VECTOR_COMPONENTS), "d"(0));
  engine->guarded = true;
  bool finished = attempt(engine, work, pc);
  engine->guarded = false;
  __asm__ volatile("xrstor64 %0" : : "m"(engine->vector_state), "a"(VECTOR_COMPONENTS), "d"(0));
  return finished;
}
