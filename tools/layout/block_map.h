/* The machine blocks of a binary that was built with -fbasic-block-address-map. */
#ifndef AFDO_TOOLS_LAYOUT_BLOCK_MAP_H
#define AFDO_TOOLS_LAYOUT_BLOCK_MAP_H

#include "profile/formats/block_keys.h"
#include "support/error.h"
#include "support/str.h"
#include "support/vec.h"

#define BLOCK_MAP_SECTION ".llvm_bb_addr_map"

typedef struct MachineBlock {
  uint64_t address;
  uint32_t size;
  uint32_t id;       /* what a cluster file calls it; the entry is 0 */
  uint32_t function; /* its index in BlockMap.functions */
  bool falls_through;
  uint64_t key; /* what a layout file calls it, or 0 */
} MachineBlock;

typedef struct MappedFunction {
  uint32_t first, count; /* of BlockMap.blocks: the entry, then the others, piece by piece */
  bool has_keys;
} MappedFunction;

typedef struct BlockMap {
  VEC(MappedFunction) functions;
  VEC(MachineBlock) blocks;
  VEC(const MachineBlock *) by_address; /* those that have bytes */
} BlockMap;

/* Fills a zeroed map from the section's contents. */
bool block_map_read(Arena *arena, Str section, BlockMap *map, Error *error);

/* Adds the keys from the contents of BLOCK_KEYS_SECTION. */
bool block_map_read_keys(Arena *arena, Str section, BlockMap *map, Error *error);

/* Whether LLVM has added the block after ordering the others, as it does on AArch64 to lengthen a
 * branch between pieces. Such a block has no key, and no later build can be asked to place it. */
bool block_map_is_added(const BlockMap *map, uint32_t block);

/* NULL in padding, and in code that has no map. */
const MachineBlock *block_map_find(const BlockMap *map, uint64_t address);

/* The block that runs next if this one does not branch, or NULL. */
const MachineBlock *block_map_after(const BlockMap *map, const MachineBlock *block);

#endif
