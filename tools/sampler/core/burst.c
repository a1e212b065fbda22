#include "tools/sampler/core/burst.h"

#include "tools/sampler/core/dispatch.h"
#include "tools/sampler/core/session.h"
#include "tools/sampler/core/timers.h"
#include "tools/sampler/core/trace.h"

static void enter_switch(Engine *engine, ucontext_t *context, const Origin *origin, ExitKind exit,
                         uint64_t pc) {
  engine->cache.state.exit = exit;
  engine->cache.state.target = pc;
  arch_enter_switch(&engine->cache, context, origin);
}

/* Returns false if the thread must wait for its next turn. */
static bool take_engine_and_slot(Channel *channel, uint64_t started) {
  Thread *thread = &this_thread;
  Burst *burst = &thread->burst;
  Engine *engine = modules_are_changing() ? NULL : engine_acquire(dispatch_exit);
  if (!engine)
    return false;
  BurstFacts facts = {.stands_for_ns = thread->timer.owed_ns, .odds = thread->birth_odds};
  burst->header.facts = facts;
  burst->size = facts.odds ? 1 + (uint32_t)timers_random(WHOLE_BURST) : WHOLE_BURST;
  thread->timer.owed_ns = 0;
  if (!trace_open()) {
    channel->lost_ns += facts.stands_for_ns;
    engine_release(engine);
    return false;
  }
  burst->cpu_ns = timers_report_cpu_time(channel);
  timers_calibrate();
  dispatch_start_clock(burst, started);
  engine_refresh(engine);
  thread->engine = engine;
  return true;
}

void burst_begin(ucontext_t *context, uint64_t ignored_signals) {
  Thread *thread = &this_thread;
  uint64_t started = arch_ticks();
  /* Once we had left the signal stack, the next signal would overwrite what is on it. */
  bool can_start =
      arch_stack_pointer(context) - (uint64_t)context->uc_stack.ss_sp > context->uc_stack.ss_size &&
      arch_can_start_burst(context);
  Channel *channel = can_start ? session_enter() : NULL;
  if (channel) {
    can_start = !channel->closed && take_engine_and_slot(channel, started);
    session_leave();
  }
  thread->birth_odds = 0;
  if (!channel || !can_start) {
    timers_open_gap();
    return;
  }
  thread->is_in_gap = false;
  thread->detour.mask = *mask_word(&context->uc_sigmask);
  thread->burst.ignored_signals = ignored_signals;
  *mask_word(&context->uc_sigmask) = dispatch_burst_mask();
  enter_switch(thread->engine, context, NULL, EXIT_START, arch_pc(context));
}

bool burst_leave_detour(ucontext_t *context) {
  if (arch_detour_part(context) == DETOUR_NONE)
    return false;
  arch_leave_detour(&this_thread.detour, context);
  this_thread.detour.is_under_way = false;
  return true;
}

bool burst_on_signal(const siginfo_t *info, ucontext_t *context) {
  Thread *thread = &this_thread;
  if (info->si_timerid != SAMPLER_SIGNAL_INFO.si_timerid) {
    session_tend();
    timers_on_expiry();
  }
  if (arch_detour_part(context) == DETOUR_RAISING)
    return burst_leave_detour(context) && thread->goes_on && thread->is_recorded;
  if (thread->engine || thread->detour.is_under_way || !thread->is_recorded ||
      arch_detour_part(context) != DETOUR_NONE)
    return false;
  return sampler.is_exact || thread->timer.owed_ns || thread->birth_odds;
}

static const Origin *origin_of(const CodeCache *cache, uint64_t address) {
  uint64_t offset = address - (uint64_t)cache->code;
  uint32_t low = 0, high = cache->origin_count;
  while (low < high) {
    uint32_t middle = low + (high - low) / 2;
    if (cache->origins[middle].code <= offset)
      low = middle + 1;
    else
      high = middle;
  }
  return low && offset < cache->code_used ? &cache->origins[low - 1] : NULL;
}

/* A fault of the program's ends the burst. The real instruction then faults again, and the
 * program's handler sees just what it would have seen alone. */
static bool recover_in_copy(Engine *engine, const siginfo_t *info, ucontext_t *context) {
  const Origin *origin = origin_of(&engine->cache, arch_pc(context));
  if (!origin)
    return false;
  uint64_t into = arch_pc(context) - (uint64_t)engine->cache.code - origin->code;
  bool is_log_full =
      info->si_signo == SIGSEGV &&
      (uint64_t)info->si_addr - (uint64_t)(engine->log + LOG_ENTRIES) < sizeof *engine->log;
  enter_switch(engine, context, origin, is_log_full ? EXIT_LOG_FULL : EXIT_FAULT,
               origin->pc + (origin->is_verbatim ? into : 0));
  return true;
}

/* A real fault would end the process if its signal were blocked, so in a copy that is avoided. */
bool burst_postpones(int number, const siginfo_t *info, ucontext_t *context) {
  Thread *thread = &this_thread;
  if (!thread->engine && !thread->detour.is_under_way)
    return false;
  const uint64_t blockable = UINT64_MAX >> 4; /* an emulator has no numbers left for the last few */
  uint64_t *mask = mask_word(&context->uc_sigmask),
           blocked = BURST_MASK & blockable & ~thread->burst.ignored_signals;
  if ((*mask & blocked) != blocked)
    return false;
  if (thread->engine && !thread->held.si_signo) {
    thread->held = *info;
    return true;
  }
  *mask |= SIGNAL_BIT(number);
  sampler_change_mask(SIG_BLOCK, SIGNAL_BIT(number));
  sampler_raise(number, info);
  thread->burst.time_left = 0;
  return true;
}

bool burst_on_fault(const siginfo_t *info, ucontext_t *context) {
  Thread *thread = &this_thread;
  if (info->si_signo == SIGILL && arch_detour_part(context) == DETOUR_RAISING) {
    burst_leave_detour(context);
    timers_open_gap();
    return true;
  }
  if (thread->engine && thread->engine->is_guarded) {
    arch_abandon_guarded(&thread->engine->guard, context);
    return true;
  }
  return thread->engine && recover_in_copy(thread->engine, info, context);
}
