#include "tools/sampler/arch/aarch64/writer.h"

static const uint32_t B = 0x14000000, ADRP = 0x90000000, MOVZ = 0xd2800000, MOVK = 0xf2800000,
                      LDR = 0xf9400000, STR = 0xf9000000, STR_THEN_ADVANCE = 0xf8000400,
                      STP = 0xa9000000;

enum {
  POOL_RELAYS = 2 * LONGEST_RUN,
  /* What is left of tbz's reach at the end of a run. */
  FURTHEST_POOL_BYTES = 32768 - MAX_RUN_BYTES,
  /* Indices in SwitchState.port, at its end: the offsets of the pool's next relay and of its end.
   */
  PORT_RELAY = sizeof((SwitchState *)0)->port / sizeof(uint64_t) - 2,
  PORT_POOL_END,
  PROGRAMS_X28 = STATE_PORT + X28 * sizeof(uint64_t),
};

static uint32_t offset_of(const Writer *writer) {
  return (uint32_t)((uint8_t *)writer->at - writer->cache->code);
}

Writer writer_open(CodeCache *cache) {
  uint32_t *end = code_at(cache, cache->code_used);
  return (Writer){.cache = cache,
                  .at = end,
                  .start = end,
                  .first_stub = cache->stubs_used,
                  .first_relay = (uint32_t)cache->state.port[PORT_RELAY]};
}

static void sync_new(const CodeCache *cache, uint32_t start, uint32_t end) {
  if (start < end)
    processor_sync_code(cache->code + start, cache->code + end);
}

void writer_close(Writer *writer) {
  CodeCache *cache = writer->cache;
  cache->code_used = offset_of(writer);
  processor_sync_code(writer->start, writer->at);
  sync_new(cache, writer->first_stub, cache->stubs_used);
  sync_new(cache, writer->first_relay, (uint32_t)cache->state.port[PORT_RELAY]);
}

/* --- Instructions --- */

void put_load(Writer *writer, unsigned number, unsigned base, unsigned offset) {
  put(writer, LDR | offset / 8 << 10 | base << 5 | number);
}

void put_store(Writer *writer, unsigned number, unsigned base, unsigned offset) {
  put(writer, STR | offset / 8 << 10 | base << 5 | number);
}

void put_constant(Writer *writer, unsigned number, uint64_t value) {
  put(writer, MOVZ | (uint16_t)value << 5 | number);
  for (unsigned part = 1; value >>= 16; part++)
    if ((uint16_t)value)
      put(writer, MOVK | part << 21 | (uint16_t)value << 5 | number);
}

/* With adrp in the last two words of a page, a Cortex-A53 may use a wrong address (843419). */
void put_state_address(Writer *writer, unsigned number) {
  while (offset_of(writer) % STATE_BYTES >= STATE_BYTES - 2 * AARCH64_BYTES)
    put_nop(writer);
  uint32_t pages = -(offset_of(writer) / STATE_BYTES + 1);
  put(writer, ADRP | aarch64_field(pages, 0, 2) << 29 | aarch64_field(pages, 2, 19) << 5 | number);
}

uint32_t *target_of(const uint32_t *branch) {
  return memory_at(aarch64_target(aarch64_decode(*branch), *branch, (uint64_t)branch));
}

bool aim(uint32_t *branch, const void *target) {
  Aarch64Branch form = aarch64_decode(*branch);
  uint32_t distance = (uint32_t)((const uint32_t *)target - branch);
  uint32_t change = aarch64_field(*branch >> form.shift ^ distance, 0, form.bits) << form.shift;
  if (aarch64_target(form, *branch ^ change, (uint64_t)branch) != (uint64_t)target)
    return false;
  *branch ^= change;
  return true;
}

uint32_t inverted(uint32_t word) {
  enum { TESTS_FLAGS = 1 << 30, OPPOSITE_FLAGS = 1, OPPOSITE_REGISTER = 1 << 24 };
  return word ^ (word & TESTS_FLAGS ? OPPOSITE_FLAGS : OPPOSITE_REGISTER);
}

void put_jump(Writer *writer, const void *target) {
  put(writer, B | aarch64_field((uint32_t)((const uint32_t *)target - writer->at), 0, 26));
}

/* --- The log's register --- */

void put_programs_x28(Writer *writer, unsigned number) {
  put_state_address(writer, number);
  put_load(writer, number, number, PROGRAMS_X28);
}

void lend_x28(Writer *writer, unsigned base) {
  if (writer->borrowing == BORROWS_BASE && writer->base == base)
    return;
  take_x28_back(writer);
  put_store(writer, base, X28, SPILL_ENTERING);
  put_state_address(writer, base);
  put_store(writer, X28, base, STATE_LOG);
  put_load(writer, X28, base, PROGRAMS_X28);
  writer->borrowing = BORROWS_BASE;
  writer->base = base;
  writer->is_verbatim = false;
}

void take_x28_back(Writer *writer) {
  if (writer->borrowing != BORROWS_BASE)
    return;
  put_store(writer, X28, writer->base, PROGRAMS_X28);
  put_load(writer, X28, writer->base, STATE_LOG);
  put_load(writer, writer->base, X28, SPILL_ENTERING);
  writer->borrowing = BORROWS_NOTHING;
  writer->is_verbatim = false;
}

void add_origin(Writer *writer, uint64_t pc, bool is_verbatim) {
  CodeCache *cache = writer->cache;
  cache->origins[cache->origin_count++] = (Origin){
      pc, offset_of(writer), is_verbatim, {(uint8_t)writer->borrowing, (uint8_t)writer->base}};
  writer->is_verbatim = is_verbatim;
}

void begin_logging(Writer *writer, uint64_t pc) {
  take_x28_back(writer);
  add_origin(writer, pc, false);
  put_store(writer, X0, X28, SPILL_LOGGING);
}

void put_entry(Writer *writer, TraceEntry entry) {
  put_constant(writer, X0, (uint64_t)entry.to << 32 | entry.from);
  put(writer, STR_THEN_ADVANCE | sizeof entry << 12 | X28 << 5 | X0);
}

/* --- Exits --- */

/* A pool beyond the end of the code is from before the cache was emptied. */
void reserve_relays(Writer *writer) {
  uint64_t *port = writer->cache->state.port;
  if (port[PORT_POOL_END] - port[PORT_RELAY] >= LONGEST_RUN * sizeof *writer->at &&
      port[PORT_POOL_END] <= offset_of(writer) &&
      offset_of(writer) - port[PORT_RELAY] <= FURTHEST_POOL_BYTES)
    return;
  put_jump(writer, writer->at + 1 + POOL_RELAYS);
  port[PORT_RELAY] = writer->first_relay = offset_of(writer);
  writer->at += POOL_RELAYS;
  port[PORT_POOL_END] = offset_of(writer);
}

uint32_t *add_exit(Writer *writer, Exit exit) {
  CodeCache *cache = writer->cache;
  uint32_t *start = code_at(cache, cache->stubs_used);
  Writer stub = {.cache = cache, .at = start};
  put(&stub, STP | SPILL_LEAVING / 8 << 15 | X1 << 10 | X28 << 5 | X0);
  put_constant(&stub, X0, cache->exit_count);
  put_jump(&stub, cache->code);
  cache->stubs_used = offset_of(&stub);
  exit.jump = offset_of(writer);
  cache->exits[cache->exit_count++] = exit;
  writer->is_verbatim = false;
  return start;
}

void put_exit(Writer *writer, Exit exit) {
  take_x28_back(writer);
  put(writer, B);
  aim(writer->at - 1, add_exit(writer, exit));
}

void put_conditional_exit(Writer *writer, uint32_t word, Exit exit) {
  uint64_t *next = &writer->cache->state.port[PORT_RELAY];
  uint32_t *relay = code_at(writer->cache, (uint32_t)*next);
  *next += sizeof *relay;
  put(writer, word);
  aim(writer->at - 1, relay);
  *relay = B;
  aim(relay, add_exit(writer, exit));
}
