/* Links the exits of runs.
 *
 * A burst finds the branch predictor cold. So a link takes the place of its exit's branch wherever
 * it can, and the path that the program first took runs straight through the cache. */
#include "tools/sampler/arch/aarch64/writer.h"

static const uint32_t SUB = 0xd1000000, TBZ = 0x36000000;

enum { HIGH_IMMEDIATE = 1 << 22, LIMIT_BITS = 24 };

/* The ways to an exit's stub. */
typedef struct Route {
  uint32_t *branch;
  uint32_t *jump; /* the same, or its relay */
  uint32_t *stub;
} Route;

static Route route_of(const CodeCache *cache, const Exit *exit) {
  uint32_t *branch = code_at(cache, exit->jump) - 1;
  uint32_t *jump = aarch64_decode(*branch).flow == AARCH64_JUMP ? branch : target_of(branch);
  return (Route){branch, jump, target_of(jump)};
}

static void redirect(Route route, const uint32_t *target) {
  uint32_t *changed = route.branch;
  if (!aim(changed, target))
    aim(changed = route.jump, target);
  processor_sync_code(changed, changed + 1);
}

/* Drops the rest of the newest run, and turns the exit's branch round to lead there instead. The
 * dropped stubs and relays are not used again. */
static void turn_round(Writer *writer, const Exit *exit, Route route) {
  CodeCache *cache = writer->cache;
  cache->exit_count = (uint32_t)(exit - cache->exits) + 1;
  while (cache->origin_count && cache->origins[cache->origin_count - 1].code >= exit->jump)
    cache->origin_count--;
  *route.branch = inverted(*route.branch);
  writer->start = route.branch;
  writer->at = route.branch + 1;
  aim(route.jump, add_exit(writer, (Exit){.kind = EXIT_ONWARD, .pc = exit->pc + exit->length}));
  processor_sync_code(route.jump, route.jump + 1);
}

/* Branches if x28 has reached the limit, to a place that is still to be filled in at the result.
 * The two are so close that their low bits tell. */
static uint32_t *check_log(Writer *writer) {
  uint32_t limit = (uint32_t)(uintptr_t)writer->cache->log_limit;
  put(writer, SUB | aarch64_field(limit, 0, 12) << 10 | X28 << 5 | X0);
  put(writer, SUB | HIGH_IMMEDIATE | aarch64_field(limit, 12, 12) << 10 | X0 << 5 | X0);
  put(writer, TBZ | (LIMIT_BITS - 1) << 19 | X0);
  return writer->at - 1;
}

void arch_link(CodeCache *cache, const Exit *exit, const Block *block) {
  enum { FULL_LOG_INSTRUCTIONS = 2 };
  Route route = route_of(cache, exit);
  const uint32_t *target = block ? code_at(cache, block->code) : NULL;
  bool logs = exit->kind == EXIT_CONDITIONAL, is_jump = route.branch == route.jump;
  if (target && !logs && !exit->is_backward) {
    redirect(route, target + 1); /* x0 has its value */
    return;
  }
  Writer writer = writer_open(cache);
  if (logs && !is_jump && exit >= cache->exits + cache->newest_exits)
    turn_round(&writer, exit, route);
  else if (is_jump && route.branch + 1 == writer.at)
    writer.start = writer.at = route.branch;
  else
    redirect(route, writer.at);
  cache->newest_exits = cache->exit_count;

  if (logs)
    begin_logging(&writer, exit->pc);
  else
    put_store(&writer, X0, X28, SPILL_ENTERING);
  uint32_t *when_full = exit->is_backward ? check_log(&writer) : NULL;
  if (logs)
    put_entry(&writer,
              entry_make(ENTRY_JUMP, exit->address, exit->address + (uint32_t)exit->distance));
  if (target || when_full)
    put_jump(&writer, target ? target : writer.at + 1 + FULL_LOG_INSTRUCTIONS);
  if (when_full) {
    aim(when_full, writer.at);
    put_load(&writer, X0, X28, logs ? SPILL_LOGGING : SPILL_ENTERING);
    put_jump(&writer, route.stub);
  }
  writer_close(&writer);
}
