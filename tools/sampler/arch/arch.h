/* All that the sampler asks of a processor. A port is a folder beside this file, named as CMake
 * names the processor, that defines what is declared here, but for what detour.c has.
 *
 * A `context` is the one given to a signal handler, and a change to it takes effect when the
 * handler returns. Apart from arch_start(), everything here may run between any two instructions of
 * the program, so it must take no locks, call no library and leave the vector registers alone. */
#ifndef AFDO_TOOLS_SAMPLER_ARCH_ARCH_H
#define AFDO_TOOLS_SAMPLER_ARCH_ARCH_H

#include "tools/sampler/arch/code_cache.h"
#include "tools/sampler/arch/system.h"

#include <ucontext.h>

/* --- The processor --- */

/* Called once, before any burst. Returns why this process cannot be recorded, or PROBLEM_NONE. */
SamplerProblem arch_start(void);

/* Returns the negated errno on failure, and leaves errno alone. It needs no stack. */
long arch_system_call(long number, long a, long b, long c, long d, long e, long f);

/* With as many arguments as the call takes, and at least one. */
#define SYSTEM_CALL(...) SYSTEM_CALL_OF_SIX(__VA_ARGS__, 0, 0, 0, 0, 0, 0)
#define SYSTEM_CALL_OF_SIX(name, a, b, c, d, e, f, ...)                                            \
  arch_system_call(SYS_##name, (long)(a), (long)(b), (long)(c), (long)(d), (long)(e), (long)(f))

/* Copies entries that this processor will not read again, past its caches if it can. */
void arch_copy_out(TraceEntry *to, const TraceEntry *from, uint32_t count);

/* A clock that is quick to read, in any steady unit. */
uint64_t arch_ticks(void);

/* --- Translation. These leave the instruction cache in step with what they wrote. --- */

/* Writes the switch at the start of the cache's code, and returns its size. */
uint32_t arch_write_switch(CodeCache *cache);

/* Appends a run that copies the code at `pc`.
 *
 * - What cannot run from a copy gets an EXIT_STOP, or an EXIT_SYSTEM_CALL, in its place. So does
 *   code that takes the address of a restartable sequence's descriptor.
 * - The copy leaves registers, flags and the stack as the original would, return addresses too.
 * - If it faults, the instruction has had no effect that arch_enter_switch() does not undo. */
void arch_translate(CodeCache *cache, const CodeSource *source, uint64_t pc);

/* Makes an exit of the first two kinds lead to a block, or with NULL to the next run. */
void arch_link(CodeCache *cache, const Exit *exit, const Block *block);

/* The core defines this for the port. It may fault. */
bool sequences_is_descriptor(const CodeSource *source, uint64_t address);

/* Likewise. A jump or a call to such an address is to be copied as an indirect one. */
bool sizes_are_noted_at(uint64_t pc);

/* --- Into the cache --- */

uint64_t arch_pc(const ucontext_t *context);
uint64_t arch_stack_pointer(const ucontext_t *context);

/* False if the thread is in a mode that the dispatcher cannot run in, such as single-stepping. */
bool arch_can_start_burst(const ucontext_t *context);

/* Sends the thread to the switch, from the program's code or from a fault at this origin. */
void arch_enter_switch(CodeCache *cache, ucontext_t *context, const Origin *origin);

/* These tell of the registers that the switch has saved. */

typedef struct Registers {
  const uint64_t *values;
  unsigned count;
} Registers;

Registers arch_registers(const CodeCache *cache);

/* At the start of a function that takes integers and pointers. */
uint64_t arch_third_argument(const CodeCache *cache);

typedef struct SystemCall {
  long number;
  uint64_t first, second;
  /* It goes on with another stack, in another thread or with other thread-local storage. */
  bool must_run_in_place;
} SystemCall;

/* At an EXIT_SYSTEM_CALL. */
SystemCall arch_pending_system_call(const CodeCache *cache);

/* --- Out of the cache ---
 *
 * Every way out is a *detour*: code in the sampler's own file that gives up the engine, and sets
 * `open_mask`. It needs no stack, and its unwind table leads to the program's frames. Then:
 *
 * - With a `signal`, it raises that, since only a handler's return sets all registers at once. If
 *   that fails, it raises SIGILL by an instruction.
 * - Without, it makes the program's system call. If there is a `stack`, it sets `burst_mask`, keeps
 *   the former one in `mask`, and calls `resume` there. That returns what arch_resume() does, or
 *   NULL for the program to go on by itself. */
typedef struct Detour {
  uint64_t pc;                          /* where the program is */
  uint64_t mask, open_mask, burst_mask; /* the first is the program's */
  uint64_t signal;
  _Atomic bool *engine_is_taken;
  void *stack;
  const uint8_t *(*resume)(void);
  int32_t pid, tid;
  volatile bool is_under_way;
  _Alignas(
      16) uint64_t port[DETOUR_PORT_WORDS]; /* each thread has one, so the build sets its size */
} Detour;

/* For the dispatcher to return, once it has filled the rest of the detour. */
const uint8_t *arch_start_detour(CodeCache *cache, Detour *detour);

/* Gives a switch the registers from after the system call, and sets its target. */
const uint8_t *arch_resume(CodeCache *cache, const Detour *detour);

typedef enum DetourPart { DETOUR_NONE, DETOUR_CALLING, DETOUR_RAISING } DetourPart;

DetourPart arch_detour_part(const ucontext_t *context);

/* Gives a thread in a detour the context that it would have had in the program's own code. */
void arch_leave_detour(const Detour *detour, ucontext_t *context);

/* --- Signal frames --- */

typedef void SignalHandler(int number, siginfo_t *info, void *context);

/* Of a thread at the first instruction of a handler: the context that that one was given. */
ucontext_t *arch_handlers_context(const ucontext_t *context);

/* Copies the kernel's frame from the signal stack that it is on, to end at `top`. Then it enters
 * `handler` there, as the kernel would have. With a `top` of 0, that is the interrupted stack. */
_Noreturn void arch_move_signal_frame(siginfo_t *info, ucontext_t *context, uint64_t top,
                                      SignalHandler *handler);

/* --- Guarded work: the dispatcher's calls that may fault, or use vector registers --- */

/* Room for the vector registers and a jump buffer. It is zero before its first use. */
typedef struct GuardState {
  _Alignas(64) uint64_t port[2048];
} GuardState;

typedef void GuardedWork(struct Engine *engine, uint64_t pc);

/* Calls `work(engine, pc)`. If that calls a library, the vector registers are then restored. */
void arch_run_guarded(GuardState *guard, GuardedWork *work, struct Engine *engine, uint64_t pc,
                      bool calls_library);

/* After a fault in guarded work, makes its arch_run_guarded() return. */
void arch_abandon_guarded(GuardState *guard, ucontext_t *context);

/* --- Unwinding --- */

/* The registers that compilers base a frame on: the stack, frame and base pointers. */
typedef enum FrameBase { BASE_SP, BASE_FP, BASE_BP, BASE_NONE } FrameBase;

/* How to read this processor's unwind tables. */
typedef struct ArchDwarf {
  uint8_t base_registers[BASE_NONE], return_register; /* their DWARF numbers */
  /* Where a call puts the return address, from the caller's stack pointer; 0 for a register. */
  int32_t return_at;
  /* The instruction that marks return addresses as signed, or DW_CFA_nop. It is skipped. */
  uint8_t signing_opcode;
} ArchDwarf;

extern const ArchDwarf ARCH_DWARF;

typedef struct FrameRegisters {
  uint64_t bases[BASE_NONE];
  uint64_t link;         /* the register that holds a return address, or 0 if there is none */
  uint64_t address_mask; /* clears a return address's signature */
} FrameRegisters;

/* From the registers that the switch saved. */
FrameRegisters arch_frame_registers(const CodeCache *cache);

#endif
