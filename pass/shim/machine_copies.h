/* A function's machine code, after its registers are allocated and its blocks are laid out, and
 * before it is split. Mechanism only, like shim.h. */
#ifndef AFDO_PASS_SHIM_MACHINE_COPIES_H
#define AFDO_PASS_SHIM_MACHINE_COPIES_H

#include "pass/shim/shim.h"

#ifdef __cplusplus
extern "C" {
#endif

typedef struct ShimMachineCode ShimMachineCode;
typedef struct ShimMachineBlock ShimMachineBlock;

typedef struct ShimMachineEdge {
  ShimMachineBlock *to; /* NULL if there is no such edge */
  uint64_t count;
} ShimMachineEdge;

typedef struct ShimBlockFacts {
  uint64_t count;
  unsigned size; /* in instructions, without a last unconditional jump */
  bool can_copy; /* never with a call, a label, assembly, its target or a part of the prologue */
  bool returns;
  unsigned indirect_targets;          /* if it ends in an indirect jump */
  ShimMachineEdge branch, jump, fall; /* conditional, unconditional, and into the next block */
} ShimBlockFacts;

/* In layout order. `after` is NULL for the first, and the result is NULL past the last. */
ShimMachineBlock *shim_machine_next(ShimMachineCode *code, ShimMachineBlock *after);

/* Counts are those from before any copy was made, so they are 0 for a copy. */
ShimBlockFacts shim_machine_facts(ShimMachineCode *code, ShimMachineBlock *handle);

/* Puts copies of a path's blocks in the place of the jump that ends `from` and leads to the path.
 * Each must be a successor of the one before; none may be `from`, or come twice. Those that nothing
 * leads to any more are erased. */
void shim_machine_copy_path(ShimMachineCode *code, ShimMachineBlock *from,
                            ShimMachineBlock *const *path, size_t length);

#ifdef __cplusplus
}
#endif

#endif
