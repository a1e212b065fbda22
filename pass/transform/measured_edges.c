#include "pass/transform/measured_edges.h"

#include "pass/match/waypoint.h"
#include "support/count.h"

enum {
  MOST_TARGETS = 64,  /* a bit for each */
  SEARCH_EDGES = 256, /* that one site may cost, beyond twice those of its own branch */
  /* Optimisation moves a few probes past others. A site may have such a part that leads nowhere. */
  STRAY_PARTS = 32,
};

typedef uint64_t Targets; /* a set of the site's values, by their index */

typedef struct Search {
  FunctionProfile *profiled;
  const IrCfg *cfg;
  Graph reversed;
  const uint32_t *dominators;
  uint32_t *visits, visit; /* by block: the last search that came there */
  Indexes stack;
  /* The site at hand: */
  const Node *context;
  ValueSpan site;
  uint64_t edges_left;
  bool gave_up;
} Search;

static Targets target_with_id(const Search *search, uint32_t id) {
  for (uint32_t i = 0; i < search->site.count; i++)
    if (search->site.items[i].value == id)
      return (Targets)1 << i;
  return 0;
}

static uint64_t count_of(const Search *search, Targets targets) {
  uint64_t count = 0;
  for (; targets; targets &= targets - 1)
    count = count_add(count, search->site.items[__builtin_ctzll(targets)].count);
  return count;
}

/* Whether a sample that came to the block would have been seen there. Adds it as a target. */
static bool ends_search(Search *search, uint32_t block, Targets *targets) {
  FOR_EACH_IN_BLOCK (instruction, search->cfg->blocks[block]) {
    Waypoint point = waypoint_of(search->profiled, instruction);
    if (!point.context || waypoint_called_context(point, search->context))
      continue;
    Waypoint own = waypoint_within(point, search->context);
    Targets target = target_with_id(search, own.context ? own.id : 0);
    *targets |= target;
    if (target || !own.context || waypoint_record(point))
      return true;
  }
  if (graph_degree(&search->cfg->graph, block))
    return false;
  if (LLVMIsAReturnInst(LLVMGetBasicBlockTerminator(search->cfg->blocks[block])))
    *targets |= target_with_id(search, 0);
  return true;
}

static Targets targets_from(Search *search, uint32_t start) {
  const Graph *graph = &search->cfg->graph;
  Targets targets = 0;
  search->visits[start] = ++search->visit;
  vec_push(&search->profiled->arena, &search->stack, start);
  while (search->stack.count) {
    uint32_t block = vec_pop(&search->stack);
    if (search->gave_up || ends_search(search, block, &targets))
      continue;
    search->gave_up = search->edges_left < graph_degree(graph, block);
    search->edges_left = count_subtract(search->edges_left, graph_degree(graph, block));
    for (uint32_t e = graph->first[block]; e < graph->first[block + 1]; e++) {
      uint32_t to = graph->edges[e].to;
      if (search->visits[to] != search->visit)
        vec_push(&search->profiled->arena, &search->stack, to);
      search->visits[to] = search->visit;
    }
  }
  return targets;
}

/* All that comes through the block goes to `wanted`. Returns those that it has a way to. */
static Targets divide(Search *search, uint32_t block, Targets wanted, EdgeSamples *edges) {
  const Graph *graph = &search->cfg->graph;
  Arena *arena = &search->profiled->arena;
  uint32_t first = graph->first[block], degree = graph_degree(graph, block);
  Targets *ways = NEW_ARRAY(arena, Targets, degree), reached = 0, shared = 0;
  for (uint32_t i = 0; i < degree; i++) {
    ways[i] = targets_from(search, graph->edges[first + i].to) & wanted;
    shared |= reached & ways[i];
    reached |= ways[i];
  }
  for (uint32_t i = 0; i < degree && !search->gave_up; i++) {
    uint32_t to = graph->edges[first + i].to;
    if (ways[i] & shared)
      continue;
    if (degree > 1)
      vec_push(arena, edges, (EdgeSample){first + i, count_of(search, ways[i])});
    if (ways[i] && graph_degree(&search->reversed, to) == 1 &&
        !ends_search(search, to, &(Targets){0}))
      divide(search, to, ways[i], edges);
  }
  return reached;
}

static const Node *branch_context(const Search *search, uint32_t block) {
  LLVMValueRef branch = LLVMGetBasicBlockTerminator(search->cfg->blocks[block]);
  return inline_stack_frame(search->profiled, branch).context;
}

/* The last point before the block's branch that the recording saw in the branch's context. It is in
 * the same block, unless inlining has cut that apart. */
static Waypoint find_source(const Search *search, uint32_t block) {
  const Node *context = search->context;
  for (uint32_t blocks = 0; blocks < SEARCH_EDGES; blocks++) {
    for (LLVMValueRef last = LLVMGetLastInstruction(search->cfg->blocks[block]); last;
         last = LLVMGetPreviousInstruction(last)) {
      Waypoint point = waypoint_of(search->profiled, last);
      if (waypoint_record(point) && !waypoint_called_context(point, context))
        return waypoint_within(point, context);
    }
    block = search->dominators[block];
    const Node *above = block == NO_INDEX ? context : branch_context(search, block);
    if (above == context || !waypoint_within((Waypoint){above, 0}, context).context)
      break;
  }
  return (Waypoint){0};
}

static MeasuredBranch measure(Search *search, uint32_t block, Waypoint source, uint64_t runs) {
  MeasuredBranch branch = {.block = block, .key = key_extend(key_of(source.context), source.id)};
  search->edges_left = SEARCH_EDGES + 2 * (uint64_t)graph_degree(&search->cfg->graph, block);
  search->gave_up = false;
  uint64_t total = values_total(search->site);
  uint64_t explained = count_of(search, divide(search, block, UINT64_MAX, &branch.edges));
  branch.fits = !search->gave_up && explained >= total - total / STRAY_PARTS;
  if (!branch.fits)
    branch.edges.count = 0;
  for (EdgeSample *edge = branch.edges.items; edge < branch.edges.items + branch.edges.count;
       edge++)
    edge->count = count_max(count_scale(runs, edge->count, explained), edge->count != 0);
  return branch;
}

/* Contexts and profiles are added up, and some of them may have had no site. */
static bool speaks_for_most(ValueSpan site, Waypoint source) {
  const Record *record = waypoint_record(source);
  uint64_t total = values_total(site);
  return record && total && total >= record->count - record->count / 4;
}

MeasuredBranches measured_edges_find(FunctionProfile *profiled, const IrCfg *cfg,
                                     const BlockSample *samples) {
  MeasuredBranches branches = {0};
  Search search = {.profiled = profiled, .cfg = cfg};
  for (uint32_t block = 0; block < cfg->graph.node_count; block++) {
    search.context = samples[block].count ? branch_context(&search, block) : NULL;
    if (!search.context || !node_values_of_kind(search.context, VALUE_EDGE).count)
      continue;
    if (!search.visits) {
      search.reversed = graph_reverse(&profiled->arena, &cfg->graph);
      search.dominators = graph_dominators(&profiled->arena, &cfg->graph, 0);
      search.visits = NEW_ARRAY(&profiled->arena, uint32_t, cfg->graph.node_count);
    }
    Waypoint source = find_source(&search, block);
    search.site = waypoint_site(source, VALUE_EDGE);
    if (search.site.count <= MOST_TARGETS && speaks_for_most(search.site, source))
      vec_push(&profiled->arena, &branches, measure(&search, block, source, samples[block].count));
  }
  return branches;
}

EdgeSamples measured_edges_honoured(FunctionProfile *profiled, const IrCfg *cfg,
                                    const BlockSample *samples) {
  EdgeSamples edges = {0};
  if (!profiled->honoured_edges.count)
    return edges;
  MeasuredBranches branches = measured_edges_find(profiled, cfg, samples);
  for (const MeasuredBranch *branch = branches.items; branch < branches.items + branches.count;
       branch++)
    if (map_find(&profiled->honoured_edges, branch->key))
      for (uint32_t i = 0; i < branch->edges.count; i++)
        vec_push(&profiled->arena, &edges, branch->edges.items[i]);
  return edges;
}
