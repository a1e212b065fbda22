#include "tools/layout/clusters.h"

#include "support/count.h"

/* One function's blocks that ran, numbered from 0 in the order of the binary. */
typedef struct Problem {
  Indexes sizes, blocks; /* the second in BlockMap.blocks */
  Jumps jumps;
} Problem;

static uint64_t count_taken(Arena *arena, const Jumps *jumps, const Indexes *order) {
  uint32_t *places = NEW_ARRAY(arena, uint32_t, order->count);
  for (uint32_t i = 0; i < order->count; i++)
    places[order->items[i]] = i;
  uint64_t taken = 0;
  for (uint32_t i = 0; i < jumps->count; i++)
    if (places[jumps->items[i].to] != places[jumps->items[i].from] + 1)
      taken = count_add(taken, jumps->items[i].count);
  return taken;
}

/* The search is greedy, so the compiler's order may be the better one. */
static Indexes choose_order(Arena *arena, const Problem *problem, Clusters *clusters) {
  Indexes present = {0}, found = ext_tsp_order(arena, &problem->sizes, &problem->jumps);
  for (uint32_t i = 0; i < problem->sizes.count; i++)
    vec_push(arena, &present, i);
  bool is_better = ext_tsp_score(&problem->sizes, &problem->jumps, &found) >
                   ext_tsp_score(&problem->sizes, &problem->jumps, &present);
  Indexes order = is_better ? found : present;
  clusters->taken_before =
      count_add(clusters->taken_before, count_taken(arena, &problem->jumps, &present));
  clusters->taken_after =
      count_add(clusters->taken_after, count_taken(arena, &problem->jumps, &order));
  return order;
}

/* Maps each block that only lengthens a branch to 1 + the block that it went on to. */
static Map find_ways_on(Arena *arena, const Activity *activity) {
  Map ways = {0};
  for (uint32_t i = 0; i < activity->edges.count; i++) {
    Jump edge = activity->edges.items[i];
    if (block_map_is_added(&activity->map, edge.from))
      map_slot(arena, &ways, edge.from)->number = edge.to + 1;
  }
  return ways;
}

/* The longest way has a jump to the piece's end, a spill of x16, its reload and a jump onward. */
static uint32_t pass_added_blocks(const Map *ways, uint32_t block) {
  enum { LONGEST_WAY = 4 };
  for (unsigned i = 0; i < LONGEST_WAY && map_find(ways, block); i++)
    block = (uint32_t)map_number(ways, block) - 1;
  return block;
}

static Problem *pose_problems(Arena *arena, const Activity *activity) {
  const BlockMap *map = &activity->map;
  Problem *problems = NEW_ARRAY(arena, Problem, map->functions.count);
  uint32_t *numbers = NEW_ARRAY(arena, uint32_t, map->blocks.count);
  for (uint32_t i = 0; i < map->blocks.count; i++) {
    MachineBlock block = map->blocks.items[i];
    Problem *problem = &problems[block.function];
    if ((!activity->ran[i] && problem->blocks.count) || block_map_is_added(map, i))
      continue;
    numbers[i] = problem->blocks.count;
    vec_push(arena, &problem->blocks, i);
    vec_push(arena, &problem->sizes, (uint32_t)count_max(block.size, 1));
  }
  Map ways = find_ways_on(arena, activity);
  for (uint32_t i = 0; i < activity->edges.count; i++) {
    Jump edge = activity->edges.items[i];
    edge.to = pass_added_blocks(&ways, edge.to);
    if (block_map_is_added(map, edge.from) || block_map_is_added(map, edge.to))
      continue;
    vec_push(arena, &problems[map->blocks.items[edge.from].function].jumps,
             (Jump){numbers[edge.from], numbers[edge.to], edge.count});
  }
  return problems;
}

static void measure(Arena *arena, const Activity *activity, MappedFunction function,
                    Cluster *cluster) {
  for (uint32_t i = function.first; i < function.first + function.count; i++) {
    const MachineBlock *block = &activity->map.blocks.items[i];
    bool ran = activity->ran[i] || i == function.first;
    *(ran ? &cluster->bytes : &cluster->cold_bytes) += block->size;
    if (!ran && block->key)
      vec_push(arena, &cluster->layout.idle, block->key);
  }
}

Clusters clusters_make(Arena *arena, const Activity *activity) {
  const Binary *binary = activity->binary;
  const BlockMap *map = &activity->map;
  Clusters clusters = {0};
  Arena scratch = {0};
  Map uses_of_name = {0}, done = {0};
  for (uint32_t i = 0; i < binary->function_names.count; i++)
    map_slot(&scratch, &uses_of_name, name_hash(binary->function_names.items[i]))->number++;
  const Problem *problems = pose_problems(&scratch, activity);
  for (uint32_t f = 0; f < map->functions.count; f++) {
    const MachineBlock *entry = &map->blocks.items[map->functions.items[f].first];
    const Function *function = binary_function_at(binary, entry->address);
    if (!function || function->start != entry->address || entry->id ||
        !activity->work[function->whole] || map_slot(&scratch, &done, function->whole)->number++)
      continue;
    if (map_number(&uses_of_name, name_hash(function->name)) > 1) {
      clusters.namesakes++;
      continue;
    }
    Cluster cluster = {.function = function->whole};
    Indexes order = choose_order(&scratch, &problems[f], &clusters);
    for (uint32_t i = 0; i < order.count; i++) {
      const MachineBlock *block = &map->blocks.items[problems[f].blocks.items[order.items[i]]];
      vec_push(arena, &cluster.ids, block->id);
      if (map->functions.items[f].has_keys)
        vec_push(arena, &cluster.layout.ran, block->key);
    }
    measure(arena, activity, map->functions.items[f], &cluster);
    vec_push(arena, &clusters.all, cluster);
  }
  arena_free(&scratch);
  return clusters;
}
