/* Whether a call becomes an invoke depends on what the compiler knows of its callee, which varies
 * between files. So a block and its continuations after invokes count as one block, and code that
 * only exceptions reach counts as nothing. */
#include "probes/numbering.h"

#include "probes/discriminator.h"

#include <zlib.h>

typedef enum Role {
  ROLE_PROBED,
  ROLE_CONTINUATION, /* its calls have probes, but the block has none */
  ROLE_IGNORED,
} Role;

static void ignore_exception_only_blocks(Arena *arena, const Graph *cfg, const BlockShape *shapes,
                                         Role *roles) {
  bool *seen = NEW_ARRAY(arena, bool, cfg->node_count);
  for (uint32_t block = 0; block < cfg->node_count; block++)
    seen[block] = shapes[block].is_exception_pad;
  Indexes normal = {0}, exceptional = {0};
  graph_postorder(arena, cfg, 0, seen, &normal);
  for (uint32_t block = 0; block < cfg->node_count; block++) {
    if (shapes[block].is_exception_pad) {
      seen[block] = false;
      graph_postorder(arena, cfg, block, seen, &exceptional);
    }
  }
  for (uint32_t i = 0; i < exceptional.count; i++)
    roles[exceptional.items[i]] = ROLE_IGNORED;
}

static Role *assign_roles(Arena *arena, const Graph *cfg, const BlockShape *shapes) {
  Role *roles = NEW_ARRAY(arena, Role, cfg->node_count);
  for (uint32_t block = 1; block < cfg->node_count; block++)
    roles[block] = ROLE_IGNORED; /* until it shows a predecessor */
  for (uint32_t e = 0; e < cfg->edge_count; e++)
    roles[cfg->edges[e].to] = ROLE_PROBED;
  for (uint32_t block = 0; block < cfg->node_count; block++)
    if (shapes[block].ends_in_invoke)
      roles[cfg->edges[cfg->first[block]].to] = ROLE_CONTINUATION;
  ignore_exception_only_blocks(arena, cfg, shapes, roles);
  return roles;
}

/* The block whose terminator would have been this one's, had no call become an invoke. */
static uint32_t last_continuation(const Graph *cfg, const BlockShape *shapes, const Role *roles,
                                  uint32_t block) {
  /* The bound ends an endless loop of continuations. */
  for (uint32_t steps = 0; steps < cfg->node_count && graph_degree(cfg, block); steps++) {
    uint32_t next = cfg->edges[cfg->first[block]].to;
    bool falls_into_unprobed = graph_degree(cfg, block) == 1 && roles[next] != ROLE_PROBED;
    if (!shapes[block].ends_in_invoke && !falls_into_unprobed)
      break;
    block = next;
  }
  return block;
}

static uint64_t checksum(const Graph *cfg, const BlockShape *shapes, const Role *roles,
                         const BlockProbes *probes) {
  uLong crc = 0;
  uint64_t bytes = 0, calls = 0;
  for (uint32_t block = 0; block < cfg->node_count; block++) {
    calls += probes[block].call_count;
    if (roles[block] != ROLE_PROBED)
      continue;
    uint32_t last = last_continuation(cfg, shapes, roles, block);
    for (uint32_t e = cfg->first[last]; e < cfg->first[last + 1]; e++) {
      uint32_t id = probes[cfg->edges[e].to].id;
      if (!id)
        continue;
      const Bytef little_endian[] = {(Bytef)id, (Bytef)(id >> 8), (Bytef)(id >> 16),
                                     (Bytef)(id >> 24)};
      crc = crc32(crc, little_endian, sizeof little_endian);
      bytes += sizeof little_endian;
    }
  }
  return (calls << 48 | bytes << 32 | (uint32_t)~crc) & (UINT64_MAX >> 4);
}

Numbering number_probes(Arena *arena, const Graph *cfg, const BlockShape *shapes) {
  const Role *roles = assign_roles(arena, cfg, shapes);
  Numbering numbering = {.blocks = NEW_ARRAY(arena, BlockProbes, cfg->node_count)};
  uint32_t last_id = 0;
  for (uint32_t block = 0; block < cfg->node_count && !numbering.incomplete; block++) {
    if (roles[block] == ROLE_IGNORED)
      continue;
    BlockProbes *probes = &numbering.blocks[block];
    if (roles[block] == ROLE_PROBED)
      probes->id = ++last_id;
    uint32_t room = last_id < MAX_CALL_PROBE_ID ? MAX_CALL_PROBE_ID - last_id : 0;
    numbering.incomplete = shapes[block].call_count > room;
    probes->first_call_id = last_id + 1;
    probes->call_count = numbering.incomplete ? room : shapes[block].call_count;
    last_id += probes->call_count;
  }
  numbering.checksum = checksum(cfg, shapes, roles, numbering.blocks);
  return numbering;
}
