/* A function's machine code, after LLVM has placed its blocks and before it prints them.
 *
 * All of it lasts until arrange_blocks() returns. */
#ifndef AFDO_PASS_SHIM_MACHINE_CODE_H
#define AFDO_PASS_SHIM_MACHINE_CODE_H

#include "pass/shim/shim.h"

#ifdef __cplusplus
extern "C" {
#endif

typedef struct ShimMachineFunction ShimMachineFunction;

/* Blocks are numbered in their present order, so the entry is 0. */
typedef struct ShimBlock {
  uint32_t map_id; /* what a block map calls it, if one is being made */
  uint64_t count;  /* estimated; 0 if the function has no counts */
  bool is_landing_pad;
  bool can_leave; /* the target can get to it in another section, and back */
  const uint32_t *successors;
  uint32_t successor_count;
} ShimBlock;

uint32_t shim_block_count(const ShimMachineFunction *code);
ShimBlock shim_block(ShimMachineFunction *code, uint32_t block);

typedef enum ShimRole {
  SHIM_WORK,
  SHIM_MOVE, /* between registers, or to or from a spill slot */
  SHIM_CONDITIONAL_BRANCH,
  SHIM_JUMP,
} ShimRole;

typedef struct ShimInstruction {
  ShimRole role;
  ShimText opcode;
  ShimText callee;          /* empty unless it calls a function by name */
  LLVMMetadataRef location; /* may be NULL */
} ShimInstruction;

/* Those that have bytes, in their order. */
void shim_visit_instructions(const ShimMachineFunction *code, uint32_t block,
                             void (*visit)(void *self, const ShimInstruction *instruction),
                             void *self);

/* `order` has every block, the entry first. All but the first `kept` go to a cold piece, where the
 * landing pads must be all or none. */
void shim_arrange(ShimMachineFunction *code, const uint32_t *order, uint32_t kept);

/* What the host was asked for. The list is the text of -fbasic-block-sections=list=, or empty. */
bool shim_wants_block_sections(ShimTarget *target);
bool shim_wants_block_map(ShimTarget *target);
ShimText shim_section_list(ShimTarget *target);

/* Whether LLVM gives unwind rules to the pieces of an AArch64 function, and lengthens the branches
 * between them. Under -mcmodel=tiny and large, it takes any other section to be within reach. */
bool shim_can_split_aarch64(ShimTarget *target);

/* Turns off -fsplit-machine-functions for a target, which one thread has to itself. Returns whether
 * it was on. */
bool shim_take_over_splitting(ShimTarget *target);

/* The plugin's part. It is called for each function that has this attribute. */
#define ARRANGE_MARK "afdo.arrange"
void arrange_blocks(LLVMValueRef function, ShimMachineFunction *code);

#ifdef __cplusplus
}
#endif

#endif
