#include "tools/sampler/core/engine.h"

#include "tools/sampler/core/memory.h"
#include "tools/sampler/core/session.h"

#include <errno.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/resource.h>

enum {
  /* Each engine translates the program's code for itself, so a sampled thread that finds none of
   * the first few free waits for its next turn. */
  SAMPLING_ENGINES = 8,
  MAX_ENGINES = 256,
  STACK_BYTES = 64 * 1024,
  /* PostgreSQL under pgbench needs about 500 KB. */
  FIRST_ROOM = 256 * 1024,
  MOST_CAPACITY = 32 << 20,
};

/* What lies behind the engine's structure, each in proportion to the code. */
typedef enum Area { CODE, STUBS, EXITS, ORIGINS, BLOCKS, AREA_COUNT } Area;

static const uint8_t QUARTERS_OF_CODE[AREA_COUNT] = {4, 2, 4, 4, 2};

static _Atomic bool taken[MAX_ENGINES];
static Engine *_Atomic engines[MAX_ENGINES];

/* --- Memory --- */

static size_t area_bytes(Area area, size_t code_bytes) {
  return code_bytes / 4 * QUARTERS_OF_CODE[area];
}

static size_t area_offset(Area area, size_t capacity) {
  return area ? area_offset(area - 1, capacity) + area_bytes(area - 1, capacity) : 0;
}

static bool open_pages(void *start, size_t bytes, bool holds_code) {
  long result =
      SYSTEM_CALL(mprotect, start, bytes, PROT_READ | PROT_WRITE | (holds_code ? PROT_EXEC : 0));
  if (result != 0)
    session_report(holds_code && result != -ENOMEM ? PROBLEM_NO_WRITABLE_CODE : PROBLEM_NO_MEMORY);
  return result == 0;
}

/* A system that does not overcommit charges for every page that could be written. */
static bool open_areas(uint8_t *code, size_t capacity, size_t room) {
  for (Area area = CODE; area < AREA_COUNT; area++)
    if (!open_pages(code + area_offset(area, capacity), area_bytes(area, room), area <= STUBS))
      return false;
  return true;
}

/* Under a limit on addresses, the first engines together take about a sixteenth of it. */
static uint32_t choose_capacity(void) {
  struct rlimit limit = {RLIM_INFINITY, RLIM_INFINITY};
  SYSTEM_CALL(prlimit64, 0, RLIMIT_AS, 0, &limit);
  uint32_t capacity = MOST_CAPACITY;
  while (capacity > FIRST_ROOM &&
         area_offset(AREA_COUNT, capacity) * SAMPLING_ENGINES * 16 > limit.rlim_cur)
    capacity /= 2;
  return capacity;
}

/* A copy is shorter where it can reach the program's data by relative addresses. There is room for
 * that below a program that is position-independent. */
static uint64_t wished_address(uint32_t number, size_t size) {
  uint64_t program = modules_program_start() & -system_page_bytes();
  return program > UINT32_MAX ? program - (number + 1) * size : 0;
}

/* An engine is one mapping: a guard page, its stack and its log, a guard page, itself, and its
 * areas. */
static Engine *create(uint32_t number, Dispatcher *dispatch) {
  const size_t page = system_page_bytes(), code_offset = offsetof(Engine, cache.code);
  const size_t front = system_round_to_pages(STACK_BYTES + LOG_ENTRIES * sizeof(TraceEntry));
  const size_t middle = system_round_to_pages(code_offset), capacity = choose_capacity();
  const size_t size = page + front + page + middle + area_offset(AREA_COUNT, capacity);
  uint8_t *memory = memory_map(wished_address(number, size), size, PROT_NONE,
                               MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1);
  if (!memory) {
    session_report(PROBLEM_NO_MEMORY);
    return NULL;
  }
  uint8_t *guard = memory + page + front, *code = guard + page + middle;
  if (!open_pages(memory + page, front, false) || !open_pages(guard + page, middle, false) ||
      !open_areas(code, capacity, FIRST_ROOM)) {
    SYSTEM_CALL(munmap, memory, size);
    return NULL;
  }
  Engine *engine = (Engine *)(code - code_offset);
  engine->mapping = memory;
  engine->mapping_bytes = size;
  engine->capacity = (uint32_t)capacity;
  engine->room = FIRST_ROOM;
  engine->is_taken = &taken[number];
  engine->must_be_emptied = true;
  engine->log = (TraceEntry *)guard - LOG_ENTRIES;
  CodeCache *cache = &engine->cache;
  cache->log_limit = engine->log + LOG_LIMIT;
  cache->exits = (Exit *)(code + area_offset(EXITS, capacity));
  cache->origins = (Origin *)(code + area_offset(ORIGINS, capacity));
  cache->blocks = (ListedBlock *)(code + area_offset(BLOCKS, capacity));
  cache->state.dispatch = dispatch;
  cache->state.engine = engine;
  cache->state.stack = engine->log;
  engine->switch_bytes = arch_write_switch(cache);
  return engine;
}

static bool has_room(const Engine *engine) {
  const CodeCache *cache = &engine->cache;
  const size_t needed[AREA_COUNT] = {cache->code_used + MAX_RUN_BYTES,
                                     cache->stubs_used - engine->capacity + MAX_RUN_BYTES,
                                     (cache->exit_count + MAX_RUN_ITEMS) * sizeof *cache->exits,
                                     (cache->origin_count + MAX_RUN_ITEMS) * sizeof *cache->origins,
                                     (cache->block_count + MAX_RUN_ITEMS) * sizeof *cache->blocks};
  for (Area area = CODE; area < AREA_COUNT; area++)
    if (needed[area] > area_bytes(area, engine->room))
      return false;
  return true;
}

static bool make_room(Engine *engine) {
  if (has_room(engine))
    return true;
  if (engine->room == engine->capacity ||
      !open_areas(engine->cache.code, engine->capacity, 2 * (size_t)engine->room))
    return false;
  engine->room *= 2;
  return true;
}

/* --- The pool --- */

Engine *engine_acquire(Dispatcher *dispatch) {
  for (uint32_t i = 0; i < (sampler.is_exact ? MAX_ENGINES : SAMPLING_ENGINES); i++) {
    if (taken[i] || atomic_exchange(&taken[i], true))
      continue;
    if (!engines[i])
      engines[i] = create(i, dispatch);
    if (!engines[i]) {
      taken[i] = false;
      return NULL;
    }
    engines[i]->cache.state.log = engines[i]->log;
    return engines[i];
  }
  return NULL;
}

void engines_interrupt(void) {
  if (!session_enter())
    return;
  for (uint32_t i = 0; i < MAX_ENGINES; i++)
    if (engines[i])
      engines[i]->cache.state.look_limit = NULL;
  session_leave();
}

bool engines_destroy(void) {
  bool are_gone = true;
  for (uint32_t i = 0; i < MAX_ENGINES; i++) {
    are_gone &= !taken[i];
    Engine *engine = taken[i] ? NULL : atomic_exchange(&engines[i], NULL);
    if (engine)
      SYSTEM_CALL(munmap, engine->mapping, engine->mapping_bytes);
  }
  return are_gone;
}

void engines_after_fork(void) {
  for (uint32_t i = 0; i < MAX_ENGINES; i++)
    if (atomic_exchange(&taken[i], false) && engines[i]) {
      engines[i]->must_be_emptied = true;
      engines[i]->is_guarded = false;
    }
}

/* --- The cache --- */

static void empty_cache(Engine *engine) {
  CodeCache *cache = &engine->cache;
  if (cache->block_count) {
    memset(cache->block_lists, 0, sizeof cache->block_lists);
    memset(cache->targets, 0, sizeof cache->targets);
  }
  if (engine->modules.count)
    memset(engine->frames, 0, sizeof engine->frames);
  cache->targets[0][0].pc = cache->targets[0][1].pc = 1
                                                      << TARGET_SHIFT; /* or NULL would be found */
  engine->must_be_emptied = false;
  engine->module = NULL;
  engine->modules.count = cache->block_count = cache->origin_count = 0;
  cache->code_used = engine->switch_bytes;
  cache->stubs_used = engine->capacity;
  for (unsigned kind = 0; kind < FIRST_RUN_EXIT; kind++)
    cache->exits[kind] = (Exit){.kind = (uint8_t)kind};
  cache->exit_count = cache->newest_exits = FIRST_RUN_EXIT;
}

void engine_refresh(Engine *engine) {
  uint64_t epoch = modules_epoch;
  if (engine->must_be_emptied || engine->epoch != epoch ||
      !modules_are_still_loaded(&engine->modules))
    empty_cache(engine);
  engine->epoch = epoch;
}

/* The limit is set first, so that an interruption is either seen here or clears it again. */
bool engine_is_fresh(Engine *engine) {
  if (!engine->cache.state.look_limit)
    engine->cache.state.look_limit = engine->cache.log_limit;
  return !modules_are_changing() && engine->epoch == modules_epoch;
}

void engine_guard(Engine *engine, GuardedWork *work, uint64_t pc, bool calls_library) {
  engine->is_guarded = true;
  arch_run_guarded(&engine->guard, work, engine, pc, calls_library);
  engine->is_guarded = false;
}

static void find_module(Engine *engine, uint64_t pc) {
  engine->module = modules_find(&engine->modules, pc);
}

const Module *engine_module(Engine *engine, uint64_t pc) {
  if (!engine->module || !range_holds(engine->module->source.code, pc))
    engine->module = modules_known(&engine->modules, pc);
  if (!engine->module)
    engine_guard(engine, find_module, pc, true);
  return engine->module;
}

/* Reading the code may fault, and then the engine is emptied rather than left half written. */
static void translate(Engine *engine, uint64_t pc) {
  engine->must_be_emptied = true;
  atomic_signal_fence(memory_order_seq_cst);
  if (engine->linking)
    arch_link(&engine->cache, engine->linking, NULL);
  const CodeSource *source = &engine->module->source;
  cache_add_block(&engine->cache, (Block){pc, engine->cache.code_used, source_address(source, pc)});
  arch_translate(&engine->cache, source, pc);
  engine->must_be_emptied = false;
}

const Block *engine_block(Engine *engine, uint64_t pc, Exit *exit) {
  CodeCache *cache = &engine->cache;
  const Block *block = cache_find_block(cache, pc);
  if (block && !exit)
    return block;
  if (!block && (!engine_module(engine, pc) || !engine->module->can_follow))
    return NULL;
  if (!make_room(engine)) {
    engine->must_be_emptied = true;
    return NULL;
  }
  if (block) {
    arch_link(cache, exit, block);
  } else {
    engine->linking = exit;
    engine_guard(engine, translate, pc, false);
    this_thread.burst.header.facts.translations++;
    if (engine->must_be_emptied)
      return NULL;
    block = &cache->blocks[cache->block_count - 1].block;
  }
  if (exit)
    exit->linked = block->code;
  return block;
}
