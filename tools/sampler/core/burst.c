/* What the signal handlers do: move a thread into an engine, and out again. */
#include "tools/sampler/core/burst.h"

#include "tools/sampler/core/dispatch.h"
#include "tools/sampler/core/timers.h"

/* The kernel's mask is one word. */
static uint64_t *mask_of(ucontext_t *context) {
  return context->uc_sigmask.__val;
}

static void enter_dispatcher(Engine *engine, ucontext_t *context, uint32_t exit, uint64_t pc) {
  engine->cache.state.exit = exit;
  engine->cache.state.target = pc;
  arch_set_pc(context, (uint64_t)engine->cache.code);
}

static void begin(ucontext_t *context) {
  /* Once we had left the signal stack, the next signal would overwrite what is on it. */
  if (arch_stack_pointer(context) - (uint64_t)context->uc_stack.ss_sp <=
          context->uc_stack.ss_size ||
      !arch_can_start_burst(context))
    return;
  if (sampler.channel->closed)
    timers_stop();
  Engine *engine = this_thread.has_timer ? engine_acquire(dispatch_exit) : NULL;
  if (!engine)
    return;
  this_thread.engine = engine;
  engine->burst =
      (Burst){.branches_left = sampler.channel->burst_branches, .signal_mask = *mask_of(context)};
  *mask_of(context) = ~(FAULT_SIGNALS | SIGNAL_BIT(SAMPLER_SIGNAL));
  enter_dispatcher(engine, context, EXIT_INDEX_START, arch_pc(context));
}

static void go_on_exactly(ucontext_t *context, Ending ending) {
  if (ending == ENDING_DONE) {
    uint64_t pending = 0;
    arch_system_call(SYS_rt_sigpending, (long)&pending, sizeof pending, 0, 0);
    if (pending & ~*mask_of(context) & ~SIGNAL_BIT(SAMPLER_SIGNAL))
      arch_detour_pause(context);
    else
      begin(context);
  } else if (ending != ENDING_SYSTEM_CALL || !arch_detour_system_call(context)) {
    sampler.channel->gaps++; /* until the timer's next signal */
  }
}

bool burst_hold_signal(const siginfo_t *info) {
  if (this_thread.engine)
    this_thread.engine->burst.held = *info;
  return this_thread.engine != NULL;
}

/* Like every signal, it is blocked until our handler returns. */
static void raise_held_signal(const siginfo_t *held) {
  arch_system_call(SYS_rt_tgsigqueueinfo, sampler.pid, arch_system_call(SYS_gettid, 0, 0, 0, 0),
                   held->si_signo, (long)held);
}

static void finish(Engine *engine, ucontext_t *context) {
  arch_restore_registers(&engine->cache, context);
  arch_set_pc(context, engine->burst.resume_pc);
  *mask_of(context) = engine->burst.signal_mask;
  Ending ending = engine->burst.ending;
  if (engine->burst.held.si_signo)
    raise_held_signal(&engine->burst.held);
  this_thread.engine = NULL;
  engine_release(engine);
  if (sampler.channel->exact)
    go_on_exactly(context, ending);
}

void burst_on_signal(ucontext_t *context) {
  Engine *engine = this_thread.engine;
  if (engine && arch_is_ending_burst(&engine->cache, context))
    finish(engine, context);
  else if (!engine && arch_leave_detour(context))
    begin(context);
}

static const Origin *origin_of(const CodeCache *cache, uint64_t address) {
  uint64_t code_offset = address - (uint64_t)cache->code;
  uint32_t low = 0, high = cache->origin_count;
  while (low < high) {
    uint32_t middle = low + (high - low) / 2;
    if (cache->origins[middle].code_offset <= code_offset)
      low = middle + 1;
    else
      high = middle;
  }
  return low && code_offset < cache->code_used ? &cache->origins[low - 1] : NULL;
}

bool burst_on_fault(ucontext_t *context) {
  Engine *engine = this_thread.engine;
  if (engine && engine->guarded) {
    arch_abandon_guarded(&engine->guard, context);
    return true;
  }
  const Origin *origin = engine ? origin_of(&engine->cache, arch_pc(context)) : NULL;
  if (!origin)
    return false;
  if (origin->borrowed >= 0)
    arch_restore_borrowed(&engine->cache, context, origin->borrowed);
  enter_dispatcher(engine, context, EXIT_INDEX_FAULT, origin->pc);
  return true;
}
