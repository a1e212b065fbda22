#include "tools/sampler/core/engine.h"

#include <stddef.h>
#include <string.h>
#include <sys/mman.h>

enum { MAX_ENGINES = 256 };

/* After a fork, the engines of the threads that are gone stay taken, in whatever state. */
static _Atomic bool taken[MAX_ENGINES];
static Engine *engines[MAX_ENGINES];

static void empty_cache(Engine *engine, uint64_t epoch) {
  if (engine->block_count)
    memset(engine->block_table, 0, sizeof engine->block_table);
  if (engine->modules.count)
    memset(engine->frames, 0, sizeof engine->frames);
  engine->epoch = epoch;
  engine->full = false;
  engine->block_count = engine->modules.count = engine->modules.sequence_count = 0;
  CodeCache *cache = &engine->cache;
  cache->code_used = engine->switch_bytes;
  cache->origin_count = 0;
  cache->exits[EXIT_INDEX_START] = (Exit){.kind = EXIT_START, .indirect = true};
  cache->exits[EXIT_INDEX_FAULT] = (Exit){.kind = EXIT_STOP, .indirect = true};
  cache->exit_count = FIRST_BLOCK_EXIT;
}

/* An engine is one mapping. A guard page lies below its stack, and its code starts a page, whatever
 * the size of pages. */
static Engine *map_engine(void) {
  const size_t code_offset = offsetof(Engine, cache.code), page = system_page_bytes();
  const size_t front = page + system_round_to_pages(code_offset), size = front + CODE_BYTES;
  char *memory =
      mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
  if (memory == MAP_FAILED)
    return NULL;
  if (arch_system_call(SYS_mprotect, (long)memory, (long)page, PROT_NONE, 0) != 0 ||
      arch_system_call(SYS_mprotect, (long)(memory + front), CODE_BYTES,
                       PROT_READ | PROT_WRITE | PROT_EXEC, 0) != 0) {
    munmap(memory, size);
    return NULL;
  }
  return (Engine *)(memory + front - code_offset);
}

static Engine *create(uint32_t number, Dispatcher *dispatch) {
  Engine *engine = map_engine();
  if (!engine)
    return NULL;
  engine->number = number;
  engine->full = true;
  /* Field by field: a whole SwitchState could be built on the signal stack, which may be small. */
  SwitchState *state = &engine->cache.state;
  state->dispatch = dispatch;
  state->engine = engine;
  state->stack = engine->stack + sizeof engine->stack;
  state->signal_info = &SAMPLER_SIGNAL_INFO;
  engine->switch_bytes = arch_write_switch(&engine->cache);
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

void engine_guard(Engine *engine, GuardedWork *work, uint64_t pc) {
  engine->guarded = true;
  arch_run_guarded(&engine->guard, work, engine, pc);
  engine->guarded = false;
}

void engine_add_block(Engine *engine, uint64_t pc) {
  CodeCache *cache = &engine->cache;
  engine->full = engine->block_count == MAX_BLOCKS ||
                 cache->code_used + MAX_BLOCK_BYTES > CODE_BYTES ||
                 cache->exit_count + MAX_BLOCK_INSTRUCTIONS + 1 > MAX_EXITS ||
                 cache->origin_count + MAX_BLOCK_INSTRUCTIONS > MAX_ORIGINS;
  const Module *module = engine->full ? NULL : modules_find(&engine->modules, pc);
  uint64_t limit = module ? modules_follow_limit(&engine->modules, module, pc) : pc;
  if (limit == pc)
    return;

  /* Reading the code may fault, and then the engine is emptied rather than left half written. */
  engine->full = true;
  atomic_signal_fence(memory_order_seq_cst);
  const uint8_t *start = cache->code + cache->code_used;
  arch_translate(cache, pc, limit, module->to_channel);
  engine->blocks[engine->block_count++] = (Block){pc, pc + module->to_channel, start};
  *engine_block_entry(engine, pc) = engine->block_count;
  engine->full = false;
}
