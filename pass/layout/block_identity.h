/* Knows a machine block again in a later build, after edits or with another profile.
 *
 * A block's key has three hashes, each of which outlasts some changes:
 * - its code: opcodes, callees and the functions that they come from, but no operand, no move and
 *   no branch, which register allocation and block placement decide;
 * - its place: the line and column at which it ends, through every inlined call, with each line
 *   counted from the start of its function;
 * - its neighbours: the code of the blocks before and after it.
 *
 * Layout files store keys, so a change to how they are made needs a new version of that format. */
#ifndef AFDO_PASS_LAYOUT_BLOCK_IDENTITY_H
#define AFDO_PASS_LAYOUT_BLOCK_IDENTITY_H

#include "pass/shim/machine_code.h"
#include "profile/formats/block_keys.h"

/* One for each of the blocks. No two are equal. */
BlockKeys block_identity_keys(Arena *arena, const ShimMachineFunction *code,
                              const ShimBlock *blocks);

/* For each old key, the index of the present key that is the same block, or NO_INDEX. The first of
 * each is the entry. No index comes twice. */
uint32_t *block_identity_match(Arena *arena, const BlockKeys *old, const BlockKeys *present);

#endif
