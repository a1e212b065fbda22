/* The section in which a binary says what a layout file calls each of its machine blocks.
 *
 * The plugin writes it beside LLVM's block map, which has the blocks' addresses.
 * docs/reference/formats.md has its layout. */
#ifndef AFDO_PROFILE_FORMATS_BLOCK_KEYS_H
#define AFDO_PROFILE_FORMATS_BLOCK_KEYS_H

#include "support/buffer.h"
#include "support/error.h"
#include "support/vec.h"

/* The prefix is for gold, as that of NOTES_SECTION is. */
#define BLOCK_KEYS_SECTION ".pdr.afdo_blocks"

typedef VEC(uint64_t) BlockKeys;

typedef struct KeyedFunction {
  uint64_t address;
  Indexes ids; /* in the block map */
  BlockKeys keys;
} KeyedFunction;

typedef VEC(KeyedFunction) KeyedFunctions;

/* Leaves out the address, which the code generator puts in front. */
void block_keys_write(Buffer *out, const KeyedFunction *function);

bool block_keys_read(Arena *arena, Str section, KeyedFunctions *functions, Error *error);

#endif
