/* The registers in a signal's context: how a thread enters and leaves bursts and detours. */
#include "tools/sampler/arch/arch.h"
#include "tools/sampler/arch/x86_64/switch.h"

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

/* The unsigned form of greg_t, which may alias it. uint64_t is another type, and may not. */
typedef unsigned long long Register;

static Register *registers_of(ucontext_t *context) {
  return (Register *)context->uc_mcontext.gregs;
}

static uint64_t register_in(const ucontext_t *context, int index) {
  return (uint64_t)context->uc_mcontext.gregs[index];
}

static bool is_within(uint64_t value, const uint8_t *start, const uint8_t *end) {
  return (uint64_t)start <= value && value < (uint64_t)end;
}

uint64_t arch_pc(const ucontext_t *context) {
  return register_in(context, REG_RIP);
}

void arch_set_pc(ucontext_t *context, uint64_t pc) {
  registers_of(context)[REG_RIP] = pc;
}

uint64_t arch_stack_pointer(const ucontext_t *context) {
  return register_in(context, REG_RSP);
}

bool arch_can_start_burst(const ucontext_t *context) {
  return !(register_in(context, REG_EFL) & (TRAP_FLAG | DIRECTION_FLAG | ALIGNMENT_FLAG));
}

bool arch_is_ending_burst(const CodeCache *cache, const ucontext_t *context) {
  uint64_t in_original = arch_pc(context) - (uint64_t)cache->code + (uint64_t)switch_enter;
  return is_within(in_original, switch_leave, switch_end);
}

void arch_restore_registers(const CodeCache *cache, ucontext_t *context) {
  Register *registers = registers_of(context), flags = cache->state.port[PORT_FLAGS];
  for (int i = 0; i < REGISTER_COUNT; i++)
    registers[IN_CONTEXT[i]] = cache->state.port[i];
  registers[REG_EFL] &= ~(uint64_t)(ARITHMETIC_FLAGS | OVERFLOW_FLAG);
  registers[REG_EFL] |= (flags >> 8 & ARITHMETIC_FLAGS) | (flags & 1 ? OVERFLOW_FLAG : 0);
}

void arch_restore_borrowed(const CodeCache *cache, ucontext_t *context, int32_t borrowed) {
  registers_of(context)[IN_CONTEXT[borrowed]] = cache->state.port[PORT_SCRATCH];
}

/* These go on with another stack, or share this one with a child. */
static bool can_run_in_detour(const Register *registers) {
  uint64_t number = registers[REG_RAX];
  if (number == SYS_clone)
    return !(registers[REG_RDI] & CLONE_VM) && !registers[REG_RSI];
  return number != SYS_clone3 && number != SYS_vfork && number != SYS_rt_sigreturn;
}

static void start_detour(Register *registers, const uint8_t *detour, uint64_t return_pc) {
  registers[REG_RSP] -= RED_ZONE + sizeof return_pc;
  *(uint64_t *)memory_at(registers[REG_RSP]) = return_pc;
  registers[REG_RIP] = (uint64_t)detour;
}

static void end_detour(Register *registers) {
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

bool arch_detour_system_call(ucontext_t *context) {
  Register *registers = registers_of(context);
  if (!can_run_in_detour(registers))
    return false;
  start_detour(registers, detour_system_call, registers[REG_RIP] + SYSTEM_CALL_BYTES);
  return true;
}

void arch_detour_pause(ucontext_t *context) {
  start_detour(registers_of(context), detour_pause, arch_pc(context));
}

bool arch_leave_detour(ucontext_t *context) {
  if (arch_pc(context) == (uint64_t)detour_raised)
    end_detour(registers_of(context));
  return !is_within(arch_pc(context), detour_system_call, detour_end);
}
