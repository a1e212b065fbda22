#include "tools/sampler/core/sizes.h"

#include "tools/sampler/core/session.h"
#include "tools/sampler/core/trace.h"

#define NAME_OF(name) #name,
static const char *const NAMES[] = {FOR_EACH_SIZED(NAME_OF)};

enum { FUNCTION_COUNT = sizeof NAMES / sizeof *NAMES };

static uint64_t functions[FUNCTION_COUNT];

void sizes_start(void *(*find)(const char *name)) {
  for (unsigned i = 0; i < FUNCTION_COUNT; i++)
    functions[i] = (uint64_t)find(NAMES[i]);
}

bool sizes_are_noted_at(uint64_t pc) {
  for (unsigned i = 0; i < FUNCTION_COUNT; i++)
    if (functions[i] == pc)
      return true;
  return false;
}

static bool has_room(void) {
  return this_thread.burst.header.size_count < (sampler.is_exact ? SLOT_SIZES : SAMPLED_SIZES);
}

void sizes_watch(CodeCache *cache) {
  for (unsigned i = 0; has_room() && i < FUNCTION_COUNT; i++) {
    Block *set = cache->targets[functions[i] >> TARGET_SHIFT & (TARGET_SETS - 1)];
    for (Block *block = set; block < set + 2; block++)
      if (block->pc == functions[i])
        block->pc ^= 1 << TARGET_SHIFT; /* which is never looked for in this set */
  }
}

bool sizes_note(Engine *engine, uint64_t pc) {
  Burst *burst = &this_thread.burst;
  if (!has_room() || !burst->slot_state || !sizes_are_noted_at(pc))
    return false;
  uint64_t size = arch_third_argument(&engine->cache);
  session.channel->slots[burst->slot].sizes[burst->header.size_count++] = (SizeNote){
      (uint16_t)(trace_entry_count(engine) - 1), (uint8_t)(size < UINT8_MAX ? size : UINT8_MAX)};
  return true;
}
