/* The thread's registers, as they pass between a signal's context, the switch and a detour. */
#include "tools/sampler/arch/x86_64/switch.h"

#include <string.h>

enum {
  TRAP_FLAG = 0x100,
  ALIGNMENT_FLAG = 0x40000,
  RED_ZONE = 128,
  VECTOR_ALIGNMENT = 64,
  X32_SYSTEM_CALL = 0x40000000,
};

static const int IN_CONTEXT[REGISTER_COUNT] = {REG_RAX, REG_RCX, REG_RDX, REG_RBX, REG_RSP, REG_RBP,
                                               REG_RSI, REG_RDI, REG_R8,  REG_R9,  REG_R10, REG_R11,
                                               REG_R12, REG_R13, REG_R14, REG_R15};

/* In detour.S. The label lies between detour_returned and detour_raise. */
extern const uint8_t detour_left[];
_Noreturn void enter_handler(int number, void *info, void *context, void *stack,
                             SignalHandler *handler);

/* The unsigned form of greg_t, which may alias it. uint64_t is another type, and may not. */
typedef unsigned long long Register;

static Register *registers_of(ucontext_t *context) {
  return (Register *)context->uc_mcontext.gregs;
}

static uint64_t register_in(const ucontext_t *context, int index) {
  return (uint64_t)context->uc_mcontext.gregs[index];
}

uint64_t arch_pc(const ucontext_t *context) {
  return register_in(context, REG_RIP);
}

uint64_t arch_stack_pointer(const ucontext_t *context) {
  return register_in(context, REG_RSP);
}

bool arch_can_start_burst(const ucontext_t *context) {
  return !(register_in(context, REG_EFL) & (TRAP_FLAG | ALIGNMENT_FLAG));
}

void arch_enter_switch(CodeCache *cache, ucontext_t *context, const Origin *origin) {
  Register *registers = registers_of(context);
  SwitchState *state = &cache->state;
  if (origin && origin->port[ORIGIN_BORROWED] != RAX)
    registers[IN_CONTEXT[origin->port[ORIGIN_BORROWED]]] = state->port[PORT_SCRATCH];
  if (!origin || origin->port[ORIGIN_HAS_R11]) {
    state->port[R11] = registers[REG_R11];
    registers[REG_R11] = (uint64_t)state->log;
  }
  registers[REG_RIP] = (uint64_t)cache->code;
}

Registers arch_registers(const CodeCache *cache) {
  return (Registers){cache->state.port, REGISTER_COUNT};
}

uint64_t arch_third_argument(const CodeCache *cache) {
  return cache->state.port[RDX];
}

SystemCall arch_pending_system_call(const CodeCache *cache) {
  const uint64_t *registers = cache->state.port;
  uint32_t number = (uint32_t)registers[RAX];
  return (SystemCall){number, registers[RDI], registers[RSI],
                      number == SYS_clone || number == SYS_clone3 || number == SYS_fork ||
                          number == SYS_vfork || number == SYS_rt_sigreturn ||
                          number == SYS_arch_prctl || number >= X32_SYSTEM_CALL};
}

AGREE(DETOUR_PORT_WORDS, PORT_FLAGS + 1);

static void copy_registers(uint64_t *to, const uint64_t *from) {
  for (int i = 0; i <= PORT_FLAGS; i++)
    to[i] = from[i];
}

const uint8_t *arch_start_detour(CodeCache *cache, Detour *detour) {
  copy_registers(detour->port, cache->state.port);
  cache->state.port[RBX] = (uint64_t)detour;
  return detour_start;
}

const uint8_t *arch_resume(CodeCache *cache, const Detour *detour) {
  SwitchState *state = &cache->state;
  copy_registers(state->port, detour->port);
  state->target = state->port[RCX] = detour->pc + SYSTEM_CALL_BYTES;
  state->port[R11] = state->port[PORT_FLAGS];
  return switch_in(cache, switch_dispatch);
}

void arch_leave_detour(const Detour *detour, ucontext_t *context) {
  Register *registers = registers_of(context), pc = registers[REG_RIP], rax = registers[REG_RAX];
  if (pc == (uint64_t)detour_left) {
    registers[REG_RIP] = registers[REG_RCX];
    return;
  }
  for (int i = 0; i < REGISTER_COUNT; i++)
    registers[IN_CONTEXT[i]] = detour->port[i];
  registers[REG_EFL] = detour->port[PORT_FLAGS];
  registers[REG_RIP] = detour->pc;
  if (pc == (uint64_t)detour_call || pc == (uint64_t)detour_returned)
    registers[REG_RAX] = rax; /* the kernel's result, or the call that it restarts with */
  if (pc >= (uint64_t)detour_returned && pc < (uint64_t)detour_raise) {
    registers[REG_RIP] = registers[REG_RCX] = detour->pc + SYSTEM_CALL_BYTES;
    registers[REG_R11] = registers[REG_EFL];
  } else {
    context->uc_sigmask.__val[0] = detour->mask;
  }
}

ucontext_t *arch_handlers_context(const ucontext_t *context) {
  return memory_at(register_in(context, REG_RDX));
}

/* The frame starts with the handler's return address, and ends with the vector registers. */
_Noreturn void arch_move_signal_frame(siginfo_t *info, ucontext_t *context, uint64_t top,
                                      SignalHandler *handler) {
  uint64_t start = (uint64_t)context - sizeof(uint64_t);
  uint64_t end = (uint64_t)context->uc_stack.ss_sp + context->uc_stack.ss_size;
  uint64_t distance =
      ((top ? top : arch_stack_pointer(context) - RED_ZONE) - end) & -(uint64_t)VECTOR_ALIGNMENT;
  if (context->uc_mcontext.fpregs)
    context->uc_mcontext.fpregs = memory_at((uint64_t)context->uc_mcontext.fpregs + distance);
  memcpy(memory_at(start + distance), memory_at(start), end - start);
  enter_handler(info->si_signo, memory_at((uint64_t)info + distance),
                memory_at((uint64_t)context + distance), memory_at(start + distance), handler);
}
