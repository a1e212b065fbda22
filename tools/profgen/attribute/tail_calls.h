/* Recovers the frames that tail calls remove from a stack.
 *
 * If `a` calls `b`, which jumps to `c`, the stack shows `c` above the call in `a`. The gap is
 * filled where exactly one chain of tail calls leads from that call to `c`. */
#ifndef AFDO_TOOLS_PROFGEN_ATTRIBUTE_TAIL_CALLS_H
#define AFDO_TOOLS_PROFGEN_ATTRIBUTE_TAIL_CALLS_H

#include "tools/profgen/attribute/steps.h"

typedef VEC(Address) Addresses;

/* Start one as `(TailCalls){.binaries = …}`, and free its arena. */
typedef struct TailCalls {
  const Binaries *binaries;
  Arena arena;
  Map calls;   /* by return address */
  Map seen;    /* the set of (branch, function) */
  Map targets; /* by the address of a call or a jump: the functions that it was seen to reach */
  Map jumps;   /* by a function's start: its tail calls */
} TailCalls;

/* Learns the targets of indirect calls and jumps. */
void tail_calls_observe(TailCalls *calls, const Steps *steps);

/* The call that returns to an address, or 0. */
Address tail_calls_call_before(TailCalls *calls, Address return_address);

/* Whether the call is known to lead straight to the function. */
bool tail_calls_is_target(const TailCalls *calls, Address call, Address function);

/* Sets the jumps between a call and the function that was found running above it, outermost first:
 * none if the call itself may have reached it. Returns false if no chain leads there, or several.
 */
bool tail_calls_between(TailCalls *calls, Arena *arena, Address call, Address function,
                        Addresses *jumps);

#endif
