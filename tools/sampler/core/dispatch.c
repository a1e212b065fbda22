#include "tools/sampler/core/dispatch.h"

#include "tools/sampler/core/actions.h"
#include "tools/sampler/core/session.h"
#include "tools/sampler/core/sizes.h"
#include "tools/sampler/core/timers.h"
#include "tools/sampler/core/trace.h"

enum {
  /* A burst's time outside system calls, translation included. So it delays a request, or a signal,
   * by less than half a millisecond. */
  BURST_NS = 400000,
  /* If the clock moves this far at once, the thread may have been preempted. */
  SUSPECT_NS = 100000,
  DETOUR_NS = 400,
  /* One instruction that moves more than this could overrun the burst's time. */
  LONGEST_REPEAT_BYTES = 512 * 1024,
};

typedef enum Ending {
  ENDING_DONE,
  ENDING_STOPPED, /* at code that cannot be followed */
} Ending;

static const uint8_t *resume_after_system_call(void);

/* --- Time --- */

void dispatch_start_clock(Burst *burst, uint64_t started) {
  burst->in_copies = burst->in_sampler = 0;
  burst->time_left = timers_ticks(BURST_NS) * burst->size / WHOLE_BURST;
  burst->last_change = started;
}

static void spend(Burst *burst, uint64_t ticks) {
  burst->time_left -= ticks < burst->time_left ? ticks : burst->time_left;
}

/* Adds the time since the last change to one of the burst's two accounts. */
static void charge(Burst *burst, uint64_t *account) {
  uint64_t now = arch_ticks(), passed = now - burst->last_change;
  burst->last_change = now;
  spend(burst, passed);
  if (passed > timers_ticks(SUSPECT_NS) && !sampler.is_exact) {
    uint64_t used = timers_ticks(sampler_clock_ns(CLOCK_THREAD_CPUTIME_ID) - burst->cpu_ns);
    uint64_t known = burst->in_copies + burst->in_sampler, most = used > known ? used - known : 0;
    passed = passed < most ? passed : most;
  }
  *account += passed;
}

static uint32_t entry_limit(const Burst *burst) {
  return BURST_ENTRIES * burst->size / WHOLE_BURST;
}

/* By time or by entries, whichever is further on. */
static uint16_t part_done(const Engine *engine, const Burst *burst) {
  uint64_t by_time = WHOLE_BURST - burst->time_left * WHOLE_BURST / timers_ticks(BURST_NS);
  uint64_t by_entries = (uint64_t)trace_entry_count(engine) * WHOLE_BURST / BURST_ENTRIES;
  uint64_t part = by_time > by_entries ? by_time : by_entries;
  return (uint16_t)(part ? part : 1);
}

/* --- Ways out --- */

static void close_trace(Engine *engine, uint64_t pc, SlotPhase phase) {
  Burst *burst = &this_thread.burst;
  if (!burst->slot_state)
    return;
  const Module *module = engine_module(engine, pc);
  charge(burst, &burst->in_sampler);
  burst->header.facts.run_ns = timers_nanoseconds(burst->in_copies);
  burst->header.facts.own_ns = timers_nanoseconds(burst->in_sampler);
  trace_close(engine, module ? source_address(&module->source, pc) : 0, phase);
}

/* A fault signal that was sent to the thread is blocked until the detour sets the program's mask.
 */
static void raise_held_signal(void) {
  siginfo_t *held = &this_thread.held;
  if (!held->si_signo)
    return;
  sampler_change_mask(SIG_BLOCK, SIGNAL_BIT(held->si_signo));
  sampler_raise(held->si_signo, held);
  held->si_signo = 0;
}

static const uint8_t *start_detour(Engine *engine, uint64_t pc, int signal, bool resumes) {
  Thread *thread = &this_thread;
  Detour *detour = &thread->detour;
  detour->pc = pc;
  detour->signal = (uint64_t)signal;
  detour->open_mask = detour->mask & ~(signal ? SIGNAL_BIT(signal) | SIGNAL_BIT(SIGILL) : 0);
  detour->burst_mask = dispatch_burst_mask();
  detour->engine_is_taken = engine->is_taken;
  detour->stack = resumes ? (char *)thread->our_stack.ss_sp + thread->our_stack.ss_size : NULL;
  detour->resume = resume_after_system_call;
  detour->pid = sampler.pid;
  detour->tid = thread->tid;
  /* A signal must always find one of the two set, and be held only before we look for it. */
  detour->is_under_way = true;
  atomic_signal_fence(memory_order_seq_cst);
  thread->engine = NULL;
  atomic_signal_fence(memory_order_seq_cst);
  raise_held_signal();
  return arch_start_detour(&engine->cache, detour);
}

static const uint8_t *end_burst(Engine *engine, uint64_t pc, Ending ending) {
  this_thread.burst.header.facts.was_stopped = ending == ENDING_STOPPED;
  close_trace(engine, pc, SLOT_READY);
  /* A held signal that the program blocks stays pending, and would end each new burst at once. */
  int held = this_thread.held.si_signo;
  bool is_stuck = ending == ENDING_STOPPED || (held && this_thread.detour.mask & SIGNAL_BIT(held));
  this_thread.goes_on = sampler.is_exact && !is_stuck;
  if (is_stuck)
    timers_open_gap();
  return start_detour(engine, pc, sampler.signal, false);
}

static const uint8_t *make_system_call(Engine *engine, uint64_t pc) {
  Burst *burst = &this_thread.burst;
  SystemCall call = arch_pending_system_call(&engine->cache);
  if (call.must_run_in_place)
    return end_burst(engine, pc, ENDING_STOPPED);
  bool is_last =
      call.number == SYS_exit || call.number == SYS_exit_group || !this_thread.is_recorded;
  /* It may take away our handler, or set one for a signal that the burst leaves unblocked. */
  bool sets_action =
      call.number == SYS_rt_sigaction && call.second &&
      (actions_is_always_ours((int)call.first) || burst->ignored_signals & SIGNAL_BIT(call.first));
  if (sets_action && !is_last)
    timers_open_gap();
  if (is_last || call.number == SYS_execve)
    burst->header.facts.cut_short_at = part_done(engine, burst);
  burst->header.facts.system_calls++;
  bool resumes = !is_last && !sets_action;
  close_trace(engine, pc, resumes ? SLOT_WAITING : SLOT_READY);
  return start_detour(engine, pc, 0, resumes);
}

/* --- Following --- */

static bool signal_is_waiting(void) {
  uint64_t pending = 0;
  SYSTEM_CALL(rt_sigpending, &pending, sizeof pending);
  return pending & ~this_thread.detour.mask & ~SIGNAL_BIT(sampler.signal);
}

/* An exact recording goes on in a new slot, and pauses only to let signals in. */
static bool may_go_on(Engine *engine, uint64_t pc) {
  Burst *burst = &this_thread.burst;
  bool is_full =
      trace_entry_count(engine) >= entry_limit(burst) || burst->header.size_count == SLOT_SIZES;
  if (this_thread.held.si_signo || (!sampler.is_exact && (is_full || !burst->time_left)))
    return false;
  if (!burst->time_left) {
    dispatch_start_clock(burst, arch_ticks());
    if (signal_is_waiting())
      return false;
  }
  if (is_full)
    close_trace(engine, pc, SLOT_READY);
  if (burst->slot_state)
    return true;
  if (!trace_open())
    return false;
  trace_add_start(engine, pc);
  return true;
}

/* Returns NULL if the look-up would miss it. */
static const Block *known_target(const CodeCache *cache, uint64_t pc) {
  const Block *set = cache->targets[pc >> TARGET_SHIFT & (TARGET_SETS - 1)];
  return set[0].pc == pc ? &set[0] : set[1].pc == pc ? &set[1] : NULL;
}

static void remember_target(CodeCache *cache, const Block *block) {
  Block *set = cache->targets[block->pc >> TARGET_SHIFT & (TARGET_SETS - 1)];
  set[1] = set[0];
  set[0] = *block;
}

/* Code cannot know that it is in a sequence, if it got the descriptor before the burst began. */
static void look_for_descriptor(Engine *engine, uint64_t pc) {
  (void)pc;
  Registers registers = arch_registers(&engine->cache);
  for (unsigned i = 0; i < registers.count; i++)
    this_thread.burst.header.facts.was_stopped |=
        sequences_is_descriptor(&engine->module->source, registers.values[i]);
}

static bool is_near_sequence(Engine *engine, uint64_t pc) {
  if (engine_module(engine, pc))
    engine_guard(engine, look_for_descriptor, pc, false);
  return this_thread.burst.header.facts.was_stopped;
}

/* Completes the log for a thread that has come to `pc` by this exit. */
static void log_exit(Engine *engine, const Exit *exit, uint64_t pc) {
  SwitchState *state = &engine->cache.state;
  bool is_indirect = exit->kind == EXIT_INDIRECT || exit->kind == EXIT_OTHER_STACK;
  TraceEntry begun = is_indirect ? *state->log : (TraceEntry){0};
  if (state->log >= engine->cache.log_limit)
    trace_flush(engine);
  if (is_indirect) {
    const Module *module = engine_module(engine, pc);
    begun.to |= module ? source_address(&module->source, pc) : 0;
    trace_add(engine, begun);
  } else if (exit->kind == EXIT_CONDITIONAL || exit->kind == EXIT_UNLINKABLE) {
    trace_add(engine,
              entry_make(ENTRY_JUMP, exit->address, exit->address + (uint32_t)exit->distance));
  }
  if (exit->kind == EXIT_START || exit->kind == EXIT_OTHER_STACK)
    trace_add_start(engine, pc);
}

/* A long one runs in place. Its time still counts, or the few branches before it would seem to have
 * been all that the thread does. */
static const uint8_t *repeat(Engine *engine, const Exit *exit) {
  enum { BYTES_PER_NS = 8 };
  uint32_t round = (uint32_t)exit->distance;
  uint64_t count = arch_registers(&engine->cache).values[exit->counter];
  if (sampler.is_exact || count <= LONGEST_REPEAT_BYTES / round)
    return engine->cache.code + exit->jump;
  if (count < UINT32_MAX) /* or else it searches for an end */
    this_thread.burst.in_copies += timers_ticks(count * round / BYTES_PER_NS);
  return end_burst(engine, exit->pc, ENDING_DONE);
}

static const uint8_t *follow(Engine *engine, Exit *exit) {
  CodeCache *cache = &engine->cache;
  uint64_t pc = exit->kind >= EXIT_START    ? cache->state.target
                : exit->kind == EXIT_REPEAT ? exit->pc
                                            : exit->pc + (uint64_t)exit->distance;
  log_exit(engine, exit, pc);
  if (exit->kind == EXIT_START || exit->kind == EXIT_RESUME)
    sizes_watch(cache);
  bool is_watched = exit->kind == EXIT_INDIRECT && sizes_note(engine, pc);
  if (exit->kind == EXIT_STOP || exit->kind == EXIT_FAULT ||
      (exit->kind == EXIT_START && is_near_sequence(engine, pc)))
    return end_burst(engine, pc, ENDING_STOPPED);
  if (!engine_is_fresh(engine) || !may_go_on(engine, pc))
    return end_burst(engine, pc, ENDING_DONE);
  if (exit->kind == EXIT_SYSTEM_CALL)
    return make_system_call(engine, pc);
  if (exit->kind == EXIT_REPEAT)
    return repeat(engine, exit);
  if (exit->linked)
    return cache->code + exit->linked;
  const Block *block = exit->kind == EXIT_INDIRECT ? known_target(cache, pc) : NULL;
  if (block)
    return cache->code + block->code;
  block = engine_block(engine, pc, exit->kind <= EXIT_CONDITIONAL ? exit : NULL);
  if (!block)
    return end_burst(engine, pc,
                     engine->must_be_emptied && engine->room == engine->capacity ? ENDING_DONE
                                                                                 : ENDING_STOPPED);
  if (exit->kind == EXIT_INDIRECT && !is_watched)
    remember_target(cache, block);
  return cache->code + block->code;
}

const uint8_t *dispatch_exit(Engine *engine) {
  Burst *burst = &this_thread.burst;
  Exit *exit = &engine->cache.exits[engine->cache.state.exit];
  bool comes_from_outside = exit->kind == EXIT_START || exit->kind == EXIT_RESUME;
  charge(burst, comes_from_outside ? &burst->in_sampler : &burst->in_copies);
  burst->header.facts.dispatches++;
  const uint8_t *code = follow(engine, exit);
  charge(burst, &burst->in_sampler);
  return code;
}

/* --- After a system call. This runs on the thread's signal stack. --- */

static void refresh(Engine *engine, uint64_t pc) {
  (void)pc;
  engine_refresh(engine);
}

static Engine *take_engine_again(void) {
  Thread *thread = &this_thread;
  uint64_t must_be_open = SIGNAL_BIT(sampler.signal) | (BURST_MASK & ~thread->detour.burst_mask);
  if (thread->detour.mask & must_be_open || !session_enter())
    return NULL;
  Engine *engine = engine_acquire(dispatch_exit);
  session_leave();
  if (engine && !trace_reopen() && !sampler.is_exact) {
    engine_release(engine);
    return NULL;
  }
  return engine;
}

static const uint8_t *resume_after_system_call(void) {
  Thread *thread = &this_thread;
  thread->burst.last_change = arch_ticks();
  spend(&thread->burst, timers_ticks(DETOUR_NS));
  Engine *engine = take_engine_again();
  if (!engine) {
    timers_open_gap();
    if (thread->detour.mask & SIGNAL_BIT(sampler.signal))
      timers_fire_if_exact(); /* for when the program unblocks it */
    return NULL;
  }
  thread->engine = engine;
  atomic_signal_fence(memory_order_seq_cst);
  thread->detour.is_under_way = false;
  thread->burst.header.facts.cut_short_at = 0;
  engine_guard(engine, refresh, 0, true);
  engine->cache.state.exit = EXIT_RESUME;
  return arch_resume(&engine->cache, &thread->detour);
}
