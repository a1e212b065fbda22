#include "tools/sampler/core/trace.h"

#include "tools/sampler/core/session.h"
#include "tools/sampler/core/unwind.h"

/* The lowest slots are preferred, so that few pages are ever touched. */
static bool take_slot(Burst *burst) {
  Channel *channel = session.channel;
  uint64_t filling = ++channel->burst_count * SLOT_PHASES + SLOT_FILLING;
  for (burst->slot = 0; burst->slot < session.slot_count; burst->slot++) {
    uint64_t state = 0;
    if (!channel->slot_states[burst->slot] &&
        atomic_compare_exchange_strong(&channel->slot_states[burst->slot], &state, filling)) {
      burst->slot_state = filling;
      return true;
    }
  }
  return false;
}

bool trace_open(void) {
  Burst *burst = &this_thread.burst;
  burst->slot_state = 0;
  while (!take_slot(burst)) {
    if (!sampler.is_exact || session_is_over(session.channel))
      return false;
    SYSTEM_CALL(nanosleep, &(struct timespec){.tv_nsec = 1000000}, 0);
  }
  burst->session = session.number;
  burst->header.pid = (uint32_t)sampler.pid;
  burst->header.tid = (uint32_t)this_thread.tid;
  burst->header.entry_count = burst->header.size_count = burst->header.end = 0;
  session.channel->slots[burst->slot].header = burst->header;
  return true;
}

void trace_add_start(Engine *engine, uint64_t pc) {
  const Module *module = engine_module(engine, pc);
  trace_add(engine, entry_make(ENTRY_START, 0, module ? source_address(&module->source, pc) : 0));
  TraceEntry *first = engine->cache.state.log;
  engine_guard(engine, unwind_into_log, pc, true); /* a fault leaves the frames found so far */
  for (TraceEntry *last = engine->cache.state.log - 1; first < last; first++, last--) {
    TraceEntry outer = *last;
    *last = *first;
    *first = outer;
  }
}

void trace_flush(Engine *engine) {
  Burst *burst = &this_thread.burst;
  ChannelSlot *slot = &session.channel->slots[burst->slot];
  uint32_t old = burst->header.entry_count, count = trace_entry_count(engine);
  arch_copy_out(slot->entries + old, engine->log, count - old);
  atomic_thread_fence(
      memory_order_release); /* as a window ends, the recorder takes what is there */
  slot->header.entry_count = burst->header.entry_count = count;
  engine->cache.state.log = engine->log;
}

static bool change_phase(Burst *burst, SlotPhase phase) {
  uint64_t before = burst->slot_state, after = before - before % SLOT_PHASES + phase;
  bool is_ours =
      atomic_compare_exchange_strong(&session.channel->slot_states[burst->slot], &before, after);
  burst->slot_state = is_ours && phase != SLOT_READY ? after : 0;
  return is_ours;
}

void trace_close(Engine *engine, CodeAddress end, SlotPhase phase) {
  Burst *burst = &this_thread.burst;
  trace_flush(engine);
  atomic_thread_fence(memory_order_seq_cst);
  burst->header.end = end;
  session.channel->slots[burst->slot].header = burst->header;
  change_phase(burst, phase);
}

bool trace_reopen(void) {
  Burst *burst = &this_thread.burst;
  if (burst->session != session.number)
    burst->slot_state = 0;
  if (!burst->slot_state || !change_phase(burst, SLOT_FILLING))
    return false;
  session.channel->slots[burst->slot].header.end = 0;
  return true;
}
