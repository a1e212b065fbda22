/* All that the sampler asks of a processor. A port is a folder beside this file, named as CMake
 * names the processor, that defines what is declared here.
 *
 * A `context` is the one given to a signal handler, and a change to it takes effect when the
 * handler returns. Apart from arch_start(), everything here may run between any two instructions of
 * the program, so it must take no locks and call no malloc. */
#ifndef AFDO_TOOLS_SAMPLER_ARCH_ARCH_H
#define AFDO_TOOLS_SAMPLER_ARCH_ARCH_H

#include "tools/sampler/arch/code_cache.h"
#include "tools/sampler/arch/system.h"
#include "tools/sampler/channel.h"

#include <ucontext.h>

/* --- The processor --- */

/* Called once, before any burst. Returns why this process cannot be recorded, or PROBLEM_NONE. */
SamplerProblem arch_start(void);

/* Returns the negated errno on failure. Leaves errno and the vector registers alone. */
long arch_system_call(long number, long a, long b, long c, long d);

/* A counter that changes fast, as a source of randomness. */
uint64_t arch_ticks(void);

/* --- Translation. Both functions leave the instruction cache in step with what they wrote. --- */

/* Writes the switch at the start of the cache's code, and returns its size. */
uint32_t arch_write_switch(CodeCache *cache);

/* Appends a copy of the code at `pc`, and reads nothing at or past `limit`. The cache has room for
 * MAX_BLOCK_BYTES, and for MAX_BLOCK_INSTRUCTIONS origins and one exit more than that.
 *
 * - Every way out of the copy is an Exit, whose `channel_from` is the address plus `to_channel`.
 * - What cannot run from a copy gets an EXIT_STOP, or an EXIT_SYSTEM_CALL, in its place.
 * - The copy leaves registers, flags and the stack as the original would, return addresses too.
 * - If it faults, the instruction has had no effect but on the register that its Origin names. */
void arch_translate(CodeCache *cache, uint64_t pc, uint64_t limit, uint64_t to_channel);

/* --- Into a burst and out of it --- */

uint64_t arch_pc(const ucontext_t *context);
void arch_set_pc(ucontext_t *context, uint64_t pc);
uint64_t arch_stack_pointer(const ucontext_t *context);

/* False if the thread is in a mode that the dispatcher cannot run in, such as single-stepping. */
bool arch_can_start_burst(const ucontext_t *context);

/* When the dispatcher returns NULL, the switch raises our signal, as only a signal's return sets
 * registers and signal mask at once. Returns whether the thread is at that point. */
bool arch_is_ending_burst(const CodeCache *cache, const ucontext_t *context);

/* Gives the context the registers and flags that the switch saved. */
void arch_restore_registers(const CodeCache *cache, ucontext_t *context);

/* After a fault in a copy, gives back the register that its Origin names. */
void arch_restore_borrowed(const CodeCache *cache, ucontext_t *context, int32_t borrowed);

/* --- Detours, for exact recording. A detour runs outside any burst, under the program's own signal
 * mask, and then raises our signal so that the next burst starts where the program goes on. --- */

/* Makes the system call at the context's pc in a detour. Returns false for one that cannot be. */
bool arch_detour_system_call(ucontext_t *context);

/* A detour that does nothing, so that pending signals are delivered. */
void arch_detour_pause(ucontext_t *context);

/* Ends a detour that has raised our signal. Returns false if the thread is still in one. */
bool arch_leave_detour(ucontext_t *context);

/* --- Guarded work: the dispatcher's calls that may use vector registers, or fault --- */

/* Room for the vector registers and a jump buffer. It is zero before its first use. */
typedef struct GuardState {
  _Alignas(64) uint64_t port[2048];
} GuardState;

typedef void GuardedWork(struct Engine *engine, uint64_t pc);

/* Calls `work(engine, pc)`, and then restores the vector registers. */
void arch_run_guarded(GuardState *guard, GuardedWork *work, struct Engine *engine, uint64_t pc);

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
