#include "pass/layout/block_identity.h"

#include "pass/ir/ir.h"
#include "support/map.h"

#define CODE UINT64_C(0xfffffc0000000000)
#define PLACE UINT64_C(0x000003fffff00000)
#define NEIGHBOURS UINT64_C(0x00000000000fffff)

typedef struct Hasher {
  Arena *arena;
  Map names; /* by their text's address */
  uint64_t code;
  LLVMMetadataRef last_location;
} Hasher;

/* Without the suffixes that change with a module's text or its path. */
static uint64_t hash_name(Hasher *hasher, Str name) {
  MapValue *known = map_slot(hasher->arena, &hasher->names, key_of(name.data));
  if (!known->number) {
    Str stem = name_canonical(name), suffix;
    name_split_unique(stem, &stem, &suffix);
    known->number = name_guid(stem);
  }
  return known->number;
}

static uint64_t hash_function_at(Hasher *hasher, LLVMMetadataRef location) {
  return hash_name(hasher, ir_subprogram_name(shim_location_subprogram(location)));
}

/* A sum, so that the scheduler's order does not count. */
static void add_instruction(void *self, const ShimInstruction *instruction) {
  Hasher *hasher = self;
  if (instruction->role == SHIM_JUMP)
    return;
  if (instruction->location && LLVMDILocationGetLine(instruction->location))
    hasher->last_location = instruction->location;
  if (instruction->role != SHIM_WORK)
    return;
  uint64_t hash = hash_name(hasher, str_from_shim(instruction->opcode));
  if (instruction->callee.length)
    hash = key_extend(hash, hash_name(hasher, str_from_shim(instruction->callee)));
  if (instruction->location)
    hash = key_extend(hash, hash_function_at(hasher, instruction->location));
  hasher->code += hash;
}

static uint64_t hash_place(Hasher *hasher, LLVMMetadataRef location) {
  uint64_t hash = 0;
  for (; location; location = LLVMDILocationGetInlinedAt(location)) {
    unsigned first_line = LLVMDISubprogramGetLine(shim_location_subprogram(location));
    hash = key_extend(hash, hash_function_at(hasher, location));
    hash = key_extend(hash, LLVMDILocationGetLine(location) - first_line);
    hash = key_extend(hash, LLVMDILocationGetColumn(location));
  }
  return hash;
}

BlockKeys block_identity_keys(Arena *arena, const ShimMachineFunction *code,
                              const ShimBlock *blocks) {
  uint32_t count = shim_block_count(code);
  Hasher hasher = {.arena = arena};
  BlockKeys keys = {0};
  for (uint32_t b = 0; b < count; b++) {
    hasher.code = 0;
    hasher.last_location = NULL;
    shim_visit_instructions(code, b, add_instruction, &hasher);
    vec_push(arena, &keys,
             (hasher.code & CODE) | (hash_place(&hasher, hasher.last_location) & PLACE));
  }
  uint64_t *neighbours = NEW_ARRAY(arena, uint64_t, count);
  for (uint32_t b = 0; b < count; b++)
    for (uint32_t i = 0; i < blocks[b].successor_count; i++) {
      uint32_t next = blocks[b].successors[i];
      neighbours[b] += key_extend(0, keys.items[next] & CODE);
      neighbours[next] += key_extend(1, keys.items[b] & CODE);
    }
  /* Copies that nothing tells apart are known by their turn. */
  Map copies = {0}, used = {0};
  for (uint32_t b = 0; b < count; b++) {
    uint64_t own = keys.items[b], *turn = &map_slot(arena, &copies, own ^ neighbours[b])->number;
    do
      keys.items[b] = own | (key_extend(neighbours[b], (*turn)++) & NEIGHBOURS);
    while (map_slot(arena, &used, keys.items[b])->number++ && *turn < NEIGHBOURS);
  }
  return keys;
}

/* Maps a part of the free keys to 1 + the index of the key that has it, or to SHARED. */
static const uint64_t SHARED = UINT64_MAX;

static Map index_part(Arena *arena, const BlockKeys *keys, const bool *is_taken, uint64_t part) {
  Map index = {0};
  for (uint32_t i = 0; i < keys->count; i++)
    if (!is_taken[i]) {
      MapValue *slot = map_slot(arena, &index, keys->items[i] & part);
      slot->number = slot->number ? SHARED : i + 1;
    }
  return index;
}

/* Each round pairs the blocks that are alone, on both sides, in having some part of a key. */
uint32_t *block_identity_match(Arena *arena, const BlockKeys *old, const BlockKeys *present) {
  static const uint64_t ROUNDS[] = {CODE | PLACE | NEIGHBOURS, CODE | PLACE, CODE | NEIGHBOURS,
                                    PLACE | NEIGHBOURS,        PLACE,        CODE};
  uint32_t *matches = NEW_ARRAY(arena, uint32_t, old->count);
  bool *old_is_taken = NEW_ARRAY(arena, bool, old->count);
  bool *present_is_taken = NEW_ARRAY(arena, bool, present->count);
  for (uint32_t i = 1; i < old->count; i++)
    matches[i] = NO_INDEX;
  old_is_taken[0] = present_is_taken[0] = true;
  for (size_t r = 0; r < COUNT_OF(ROUNDS); r++) {
    Map old_index = index_part(arena, old, old_is_taken, ROUNDS[r]);
    Map present_index = index_part(arena, present, present_is_taken, ROUNDS[r]);
    for (uint32_t i = 0; i < old->count; i++) {
      uint64_t part = old->items[i] & ROUNDS[r], found = map_number(&present_index, part);
      if (map_number(&old_index, part) != i + 1 || !found || found == SHARED)
        continue;
      matches[i] = (uint32_t)found - 1;
      old_is_taken[i] = present_is_taken[matches[i]] = true;
    }
  }
  return matches;
}
