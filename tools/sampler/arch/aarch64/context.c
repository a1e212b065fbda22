/* The thread's registers, as they pass between a signal's context, the switch and a detour. */
#include "tools/sampler/arch/aarch64/switch.h"

#include <string.h>
#include <sys/prctl.h>

enum {
  STACK_ALIGNMENT = 16,
  SET_SHADOW_STACK_STATUS = 75, /* of prctl */
  OVERLAYS_MAGIC = 0x504f4530,  /* POE_MAGIC */
  SHORT_RECORD_BYTES = 16,      /* that one's, and the last one's */
  SAVED_WORDS = PORT_PSTATE + 1,
  SVE_BYTES = SVE_SIG_REGS_SIZE(LONGEST_VECTOR_BYTES / SVE_VQ_BYTES),
};

/* Bits of PSTATE. With the last, the next instruction signs with its own address. */
static const uint64_t BRANCH_TYPE = 3 << 10, SINGLE_STEP = 1 << 21, PAC_MODIFIER = 1UL << 35;

/* In guard.S and detour.S. */
extern const uint8_t guard_return[];
_Noreturn void enter_handler(int number, void *info, void *context, uint64_t frame_record,
                             SignalHandler *handler);

/* --- The records of a signal's frame, which follow its registers --- */

typedef struct _aarch64_ctx Record;

static Record *first_record(const ucontext_t *context) {
  return (Record *)context->uc_mcontext.__reserved;
}

/* Returns NULL if there is none. The last one's number is 0. */
static void *find_record(const ucontext_t *context, uint32_t magic) {
  Record *record = first_record(context);
  while (record->magic && record->magic != magic)
    record = (Record *)((char *)record + record->size);
  return record->magic == magic ? record : NULL;
}

/* After a system call the kernel may leave the registers out of the record, which must then grow.
 */
static void put_sve(ucontext_t *context, const void *registers) {
  struct sve_context *sve = find_record(context, SVE_MAGIC);
  unsigned quadwords = sve ? sve_vq_from_vl(sve->vl) : 0;
  if (!quadwords)
    return;
  uint32_t size = (SVE_SIG_CONTEXT_SIZE(quadwords) + STACK_ALIGNMENT - 1) & -STACK_ALIGNMENT;
  uint8_t *rest = (uint8_t *)sve + sve->head.size;
  uint8_t *end = (uint8_t *)find_record(context, 0) + sizeof(Record);
  for (volatile uint8_t *at = end; at-- > rest;)
    at[size - sve->head.size] = *at;
  sve->head.size = size;
  memcpy((char *)sve + SVE_SIG_REGS_OFFSET, registers, SVE_SIG_REGS_SIZE(quadwords));
}

/* --- Into the switch --- */

uint64_t arch_pc(const ucontext_t *context) {
  return context->uc_mcontext.pc;
}

uint64_t arch_stack_pointer(const ucontext_t *context) {
  return context->uc_mcontext.sp;
}

/* x0 to x30, sp, pc and PSTATE. */
static void *registers_of(const ucontext_t *context) {
  return (char *)&context->uc_mcontext + offsetof(mcontext_t, regs);
}

/* A system call would end SME's streaming mode, and its matrix does not fit a plain frame. */
bool arch_can_start_burst(const ucontext_t *context) {
  const struct sve_context *sve = find_record(context, SVE_MAGIC);
  const struct za_context *matrix = find_record(context, ZA_MAGIC);
  return !(context->uc_mcontext.pstate & (SINGLE_STEP | PAC_MODIFIER)) &&
         !(sve && (sve->vl > LONGEST_VECTOR_BYTES || sve->flags & SVE_SIG_FLAG_SM)) &&
         !(matrix && matrix->head.size > sizeof *matrix) && !find_record(context, EXTRA_MAGIC) &&
         !processor_has_shadow_stack();
}

/* `saved` has the registers of a copy that has faulted. */
static void undo_borrowing(SwitchState *state, uint64_t *saved, const Origin *origin) {
  Borrowing borrowing = origin->port[ORIGIN_BORROWING];
  if (borrowing != BORROWS_BASE) {
    state->log = memory_at(saved[X28]);
    saved[X28] = state->port[X28];
  }
  const char *log = (const char *)state->log;
  if (borrowing == BORROWS_FOR_BRANCH)
    memcpy(&saved[X0], log + SPILL_LOGGING, sizeof *saved);
  if (borrowing != BORROWS_NOTHING)
    memcpy(&saved[borrowing == BORROWS_BASE ? origin->port[ORIGIN_REGISTER] : X1],
           log + SPILL_ENTERING, sizeof *saved);
}

void arch_enter_switch(CodeCache *cache, ucontext_t *context, const Origin *origin) {
  uint64_t saved[SAVED_WORDS];
  context->uc_mcontext.pstate &= ~BRANCH_TYPE;
  memcpy(saved, registers_of(context), sizeof saved);
  if (origin)
    undo_borrowing(&cache->state, saved, origin);
  memcpy(cache->state.port, saved, sizeof saved);
  context->uc_mcontext.pc = (uint64_t)switch_in(cache, switch_dispatch);
}

Registers arch_registers(const CodeCache *cache) {
  return (Registers){cache->state.port, REGISTER_COUNT};
}

uint64_t arch_third_argument(const CodeCache *cache) {
  return cache->state.port[X2];
}

/* These three of prctl change what arch_can_start_burst() has seen, or the PSTATE that is saved. */
SystemCall arch_pending_system_call(const CodeCache *cache) {
  const uint64_t *registers = cache->state.port;
  uint32_t number = (uint32_t)registers[X8], option = (uint32_t)registers[X0];
  bool changes_mode =
      number == SYS_prctl && (option == PR_SVE_SET_VL || option == PR_SET_SPECULATION_CTRL ||
                              option == SET_SHADOW_STACK_STATUS);
  return (SystemCall){number, registers[X0], registers[X1],
                      number == SYS_clone || number == SYS_clone3 || number == SYS_rt_sigreturn ||
                          changes_mode};
}

void arch_abandon_guarded(GuardState *guard, ucontext_t *context) {
  context->uc_mcontext.pstate &= ~BRANCH_TYPE;
  context->uc_mcontext.pc = (uint64_t)guard_return;
  context->uc_mcontext.regs[X0] = (uint64_t)guard;
}

/* --- Detours --- */

/* What Detour.port holds. Its signal stack has no size, which rt_sigreturn takes for no change. */
typedef struct __attribute__((may_alias)) Frame {
  siginfo_t info;
  ucontext_t context;
} Frame;

AGREE(sizeof(Frame), DETOUR_PORT_WORDS * sizeof(uint64_t));
AGREE(DETOUR_PORT + offsetof(Frame, context.uc_sigmask), FRAME_MASK);
AGREE(DETOUR_PORT + offsetof(Frame, context.uc_mcontext.regs), FRAME_REGISTERS);
AGREE(DETOUR_PORT + offsetof(Frame, context.uc_mcontext.__reserved), FRAME_FPSIMD);
AGREE(FRAME_FPSIMD + sizeof(struct fpsimd_context), FRAME_OVERLAYS);

static ucontext_t *context_in(const Detour *detour) {
  return &((Frame *)detour->port)->context;
}

/* Without this record, some kernels up to 7.0 give each protection key arbitrary rights. */
static Record *overlays_in(const Detour *detour) {
  return (Record *)((char *)detour + FRAME_OVERLAYS);
}

/* Behind that, and the empty record that ends the list. */
static void *sve_in(const Detour *detour) {
  return (char *)overlays_in(detour) + 2UL * SHORT_RECORD_BYTES;
}

const uint8_t *arch_start_detour(CodeCache *cache, Detour *detour) {
  uint64_t *saved = cache->state.port;
  ucontext_t *context = context_in(detour);
  saved[PORT_PC] = detour->pc + AARCH64_BYTES; /* for after a system call */
  memcpy(registers_of(context), saved, SAVED_WORDS * sizeof *saved);
  *first_record(context) = (Record){FPSIMD_MAGIC, sizeof(struct fpsimd_context)};
  if (processor_has_overlays)
    *overlays_in(detour) = (Record){OVERLAYS_MAGIC, SHORT_RECORD_BYTES};
  if (detour->signal && saved[PORT_HAS_SVE])
    memcpy(sve_in(detour), &saved[PORT_SVE], SVE_BYTES);
  saved[X19] = (uint64_t)detour;
  return detour_start;
}

const uint8_t *arch_resume(CodeCache *cache, const Detour *detour) {
  SwitchState *state = &cache->state;
  memcpy(state->port, registers_of(context_in(detour)), SAVED_WORDS * sizeof *state->port);
  state->target = state->port[PORT_PC];
  return switch_in(cache, switch_dispatch);
}

/* The program's own system call would have wiped the SVE registers, but ours must not. */
void arch_leave_detour(const Detour *detour, ucontext_t *context) {
  mcontext_t *machine = &context->uc_mcontext;
  uint64_t pc = machine->pc, x0 = machine->regs[X0], x8 = machine->regs[X8];
  memcpy(registers_of(context), registers_of(context_in(detour)), SAVED_WORDS * sizeof pc);
  if (pc == (uint64_t)detour_call)
    machine->regs[X8] = x8; /* which may be the call that the kernel restarts with */
  if (pc == (uint64_t)detour_returned)
    machine->regs[X0] = x0;
  if (pc < (uint64_t)detour_returned || pc >= (uint64_t)detour_raise) {
    machine->pc = detour->pc;
    context->uc_sigmask.__val[0] = detour->mask;
  }
  if (detour->signal)
    put_sve(context, sve_in(detour));
}

/* --- Signal frames --- */

ucontext_t *arch_handlers_context(const ucontext_t *context) {
  return memory_at(context->uc_mcontext.regs[X2]);
}

/* The frame starts with the info, and ends with a record of x29 and x30 for the chain of frames. An
 * extension of it is found by its address. */
_Noreturn void arch_move_signal_frame(siginfo_t *info, ucontext_t *context, uint64_t top,
                                      SignalHandler *handler) {
  uint64_t start = (uint64_t)info;
  uint64_t end = (uint64_t)context->uc_stack.ss_sp + context->uc_stack.ss_size;
  uint64_t distance =
      ((top ? top : arch_stack_pointer(context)) - end) & -(uint64_t)STACK_ALIGNMENT;
  struct extra_context *extension = find_record(context, EXTRA_MAGIC);
  if (extension)
    extension->datap += distance;
  memcpy(memory_at(start + distance), info, end - start);
  enter_handler(info->si_signo, memory_at(start + distance),
                memory_at((uint64_t)context + distance), end + distance - 2 * sizeof end, handler);
}
