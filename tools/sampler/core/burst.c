/* What the signal handlers do: move a thread into an engine, and out again. */
#include "tools/sampler/core/burst.h"

#include "tools/sampler/core/dispatch.h"
#include "tools/sampler/core/timers.h"

#include <linux/sched.h>

enum {
  ARITHMETIC_FLAGS = 0xd5, /* those in lahf */
  TRAP_FLAG = 0x100,
  DIRECTION_FLAG = 0x400,
  OVERFLOW_FLAG = 0x800,
  ALIGNMENT_FLAG = 0x40000,
  SYSTEM_CALL_BYTES = 2,
};

static const int IN_CONTEXT[REGISTER_COUNT] = {REG_RAX, REG_RCX, REG_RDX, REG_RBX, REG_RSP, REG_RBP,
                                               REG_RSI, REG_RDI, REG_R8,  REG_R9,  REG_R10, REG_R11,
                                               REG_R12, REG_R13, REG_R14, REG_R15};

static uint64_t *registers_of(ucontext_t *context) {
  return (uint64_t *)context->uc_mcontext.gregs;
}

/* The kernel's mask is one word. */
static uint64_t *mask_of(ucontext_t *context) {
  return context->uc_sigmask.__val;
}

static void enter_dispatcher(Engine *engine, ucontext_t *context, uint32_t exit, uint64_t pc) {
  engine->state.exit = exit;
  engine->state.target = pc;
  registers_of(context)[REG_RIP] = (uint64_t)engine->code;
}

static void begin(ucontext_t *context) {
  const uint64_t *registers = registers_of(context);
  /* Once we had left the signal stack, the next signal would overwrite what is on it. */
  if (registers[REG_RSP] - (uint64_t)context->uc_stack.ss_sp <= context->uc_stack.ss_size ||
      registers[REG_EFL] & (TRAP_FLAG | DIRECTION_FLAG | ALIGNMENT_FLAG))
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
  enter_dispatcher(engine, context, EXIT_INDEX_START, registers[REG_RIP]);
}

/* These go on with another stack, or share this one with a child. */
static bool can_run_in_detour(const uint64_t *registers) {
  uint64_t number = registers[REG_RAX];
  if (number == SYS_clone)
    return !(registers[REG_RDI] & CLONE_VM) && !registers[REG_RSI];
  return number != SYS_clone3 && number != SYS_vfork && number != SYS_rt_sigreturn;
}

static void start_detour(uint64_t *registers, const uint8_t *detour, uint64_t return_pc) {
  registers[REG_RSP] -= RED_ZONE + sizeof return_pc;
  *(uint64_t *)memory_at(registers[REG_RSP]) = return_pc;
  registers[REG_RIP] = (uint64_t)detour;
}

static void end_detour(uint64_t *registers) {
  const Detour *saved = memory_at(registers[REG_RSP]);
  registers[REG_R11] = saved->r11;
  registers[REG_R10] = saved->r10;
  registers[REG_RDI] = saved->rdi;
  registers[REG_RSI] = saved->rsi;
  registers[REG_RDX] = saved->rdx;
  registers[REG_RCX] = saved->rcx;
  registers[REG_RAX] = saved->rax;
  registers[REG_EFL] = saved->flags;
  registers[REG_RIP] = saved->pc;
  registers[REG_RSP] += sizeof *saved + RED_ZONE;
}

static void go_on_exactly(ucontext_t *context, Ending ending) {
  uint64_t *registers = registers_of(context), pending = 0;
  if (ending == ENDING_SYSTEM_CALL && can_run_in_detour(registers)) {
    start_detour(registers, detour_system_call, registers[REG_RIP] + SYSTEM_CALL_BYTES);
  } else if (ending == ENDING_DONE) {
    arch_system_call(SYS_rt_sigpending, (long)&pending, sizeof pending, 0, 0);
    if (pending & ~*mask_of(context) & ~SIGNAL_BIT(SAMPLER_SIGNAL))
      start_detour(registers, detour_pause, registers[REG_RIP]);
    else
      begin(context);
  } else {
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
  uint64_t *registers = registers_of(context), flags = engine->state.flags;
  for (int i = 0; i < REGISTER_COUNT; i++)
    registers[IN_CONTEXT[i]] = engine->state.registers[i];
  registers[REG_EFL] &= ~(uint64_t)(ARITHMETIC_FLAGS | OVERFLOW_FLAG);
  registers[REG_EFL] |= (flags >> 8 & ARITHMETIC_FLAGS) | (flags & 1 ? OVERFLOW_FLAG : 0);
  registers[REG_RIP] = engine->burst.resume_pc;
  *mask_of(context) = engine->burst.signal_mask;
  Ending ending = engine->burst.ending;
  if (engine->burst.held.si_signo)
    raise_held_signal(&engine->burst.held);
  this_thread.engine = NULL;
  engine_release(engine);
  if (sampler.channel->exact)
    go_on_exactly(context, ending);
}

static bool is_within(uint64_t value, const uint8_t *start, const uint8_t *end) {
  return (uint64_t)start <= value && value < (uint64_t)end;
}

void burst_on_signal(ucontext_t *context) {
  Engine *engine = this_thread.engine;
  uint64_t *registers = registers_of(context);
  if (engine) {
    uint64_t in_original = registers[REG_RIP] - (uint64_t)engine->code + (uint64_t)switch_enter;
    if (is_within(in_original, switch_leave, switch_end))
      finish(engine, context);
    return;
  }
  if (registers[REG_RIP] == (uint64_t)detour_raised)
    end_detour(registers);
  if (!is_within(registers[REG_RIP], detour_system_call, detour_end))
    begin(context);
}

static const Origin *origin_of(const Engine *engine, uint64_t code_offset) {
  uint32_t low = 0, high = engine->origin_count;
  while (low < high) {
    uint32_t middle = low + (high - low) / 2;
    if (engine->origins[middle].code_offset <= code_offset)
      low = middle + 1;
    else
      high = middle;
  }
  return low && code_offset < engine->code_used ? &engine->origins[low - 1] : NULL;
}

bool burst_on_fault(ucontext_t *context) {
  Engine *engine = this_thread.engine;
  uint64_t *registers = registers_of(context);
  if (engine && engine->guarded) {
    registers[REG_RIP] = (uint64_t)engine_recover;
    registers[REG_RDI] = (uint64_t)engine;
    return true;
  }
  const Origin *origin =
      engine ? origin_of(engine, registers[REG_RIP] - (uint64_t)engine->code) : NULL;
  if (!origin)
    return false;
  if (origin->borrowed >= 0)
    registers[IN_CONTEXT[origin->borrowed]] = engine->state.scratch;
  enter_dispatcher(engine, context, EXIT_INDEX_FAULT, origin->pc);
  return true;
}
