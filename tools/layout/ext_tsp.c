/* Each block starts as a chain, and the two chains whose joining gains most are joined, until no
 * joining gains. One of the two may be cut to make room for the other. */
#include "tools/layout/ext_tsp.h"

#include "support/heap.h"
#include "support/map.h"

#include <stdbool.h>
#include <string.h>

/* The paper's model: a jump is worth a tenth of a fall-through, and nothing beyond these bytes. */
static const double JUMP_WORTH = 0.1;
enum { FORWARD_REACH = 1024, BACKWARD_REACH = 640 };

/* These keep the time near linear in the blocks of a huge function. */
enum { LONGEST_CUT_CHAIN = 128, LONGEST_CHAIN = 1024 };

/* The chain that is cut has a head and a tail, and the other is whole. */
typedef enum Part { HEAD, TAIL, WHOLE, PART_COUNT } Part;

static const Part ARRANGEMENTS[][PART_COUNT] = {
    {HEAD, TAIL, WHOLE}, {HEAD, WHOLE, TAIL}, {TAIL, HEAD, WHOLE},
    {TAIL, WHOLE, HEAD}, {WHOLE, TAIL, HEAD},
};

typedef struct Joining {
  uint32_t cut, whole; /* chains */
  uint64_t head_bytes;
  const Part *parts;
  double gain;
} Joining;

/* The jumps between two chains. */
typedef struct Link {
  uint32_t ends[2];
  Indexes jumps; /* none once it is void */
  Joining best;
  uint32_t version;
} Link;

typedef struct Chain {
  Indexes blocks, jumps, links;
  uint64_t bytes;
  double score, runs;
} Chain;

typedef struct Solver {
  Arena arena;
  const uint32_t *sizes;
  const Jump *jumps;
  uint32_t *chain_of;
  uint64_t *offsets; /* of each block in its chain */
  Chain *chains;
  VEC(Link) links;
  Map link_by_ends;
  Heap best_first;
} Solver;

static double jump_score(uint64_t source_end, uint64_t target, uint64_t count) {
  if (source_end == target)
    return (double)count;
  double reach = source_end < target ? FORWARD_REACH : BACKWARD_REACH;
  double distance = (double)(source_end < target ? target - source_end : source_end - target);
  return distance < reach ? JUMP_WORTH * (double)count * (1 - distance / reach) : 0;
}

double ext_tsp_score(const Indexes *sizes, const Jumps *jumps, const Indexes *order) {
  Arena scratch = {0};
  uint64_t *addresses = NEW_ARRAY(&scratch, uint64_t, sizes->count), next = 0;
  for (uint32_t i = 0; i < order->count; i++) {
    addresses[order->items[i]] = next;
    next += sizes->items[order->items[i]];
  }
  double score = 0;
  for (uint32_t i = 0; i < jumps->count; i++) {
    Jump jump = jumps->items[i];
    score +=
        jump_score(addresses[jump.from] + sizes->items[jump.from], addresses[jump.to], jump.count);
  }
  arena_free(&scratch);
  return score;
}

/* Where a joining would put each part. */
typedef struct Plan {
  const Solver *solver;
  Joining joining;
  uint64_t starts[PART_COUNT];
} Plan;

static Plan make_plan(const Solver *solver, Joining joining) {
  Plan plan = {solver, joining, {0}};
  uint64_t bytes[PART_COUNT] = {joining.head_bytes,
                                solver->chains[joining.cut].bytes - joining.head_bytes,
                                solver->chains[joining.whole].bytes};
  for (unsigned i = 1; i < PART_COUNT; i++)
    plan.starts[joining.parts[i]] = plan.starts[joining.parts[i - 1]] + bytes[joining.parts[i - 1]];
  return plan;
}

static Part part_of(const Plan *plan, uint32_t block) {
  if (plan->solver->chain_of[block] == plan->joining.whole)
    return WHOLE;
  return plan->solver->offsets[block] < plan->joining.head_bytes ? HEAD : TAIL;
}

static uint64_t planned_address(const Plan *plan, uint32_t block) {
  Part part = part_of(plan, block);
  return plan->starts[part] + plan->solver->offsets[block] -
         (part == TAIL ? plan->joining.head_bytes : 0);
}

static double planned_score(const Plan *plan, const Indexes *jumps) {
  double score = 0;
  for (uint32_t i = 0; i < jumps->count; i++) {
    Jump jump = plan->solver->jumps[jumps->items[i]];
    score += jump_score(planned_address(plan, jump.from) + plan->solver->sizes[jump.from],
                        planned_address(plan, jump.to), jump.count);
  }
  return score;
}

static void consider(const Solver *solver, Link *link, Joining joining) {
  Plan plan = make_plan(solver, joining);
  uint32_t entry = solver->chain_of[0];
  if ((entry == joining.cut || entry == joining.whole) && planned_address(&plan, 0))
    return;
  const Chain *cut = &solver->chains[joining.cut];
  joining.gain = planned_score(&plan, &link->jumps);
  if (joining.head_bytes)
    joining.gain += planned_score(&plan, &cut->jumps) - cut->score;
  if (joining.gain > link->best.gain)
    link->best = joining;
}

/* A cut is tried only where one of the link's jumps leaves or enters the chain. */
static void consider_cutting(const Solver *solver, Link *link, uint32_t cut, uint32_t whole) {
  const Chain *chain = &solver->chains[cut];
  consider(solver, link, (Joining){cut, whole, 0, ARRANGEMENTS[0], 0});
  if (chain->blocks.count > LONGEST_CUT_CHAIN)
    return;
  for (uint32_t i = 0; i < link->jumps.count && i < LONGEST_CUT_CHAIN; i++) {
    Jump jump = solver->jumps[link->jumps.items[i]];
    uint64_t head_bytes = solver->chain_of[jump.from] == cut
                              ? solver->offsets[jump.from] + solver->sizes[jump.from]
                              : solver->offsets[jump.to];
    for (size_t a = 1; head_bytes && head_bytes < chain->bytes && a < COUNT_OF(ARRANGEMENTS); a++)
      consider(solver, link, (Joining){cut, whole, head_bytes, ARRANGEMENTS[a], 0});
  }
}

static void appraise(Solver *solver, uint32_t index) {
  Link *link = &solver->links.items[index];
  uint32_t a = link->ends[0], b = link->ends[1];
  link->version++;
  link->best = (Joining){0};
  if (solver->chains[a].blocks.count + solver->chains[b].blocks.count > LONGEST_CHAIN)
    return;
  consider_cutting(solver, link, a, b);
  consider_cutting(solver, link, b, a);
  uint64_t bits; /* of a positive double, which sort as it does */
  memcpy(&bits, &link->best.gain, sizeof bits);
  if (link->best.parts)
    heap_push(&solver->arena, &solver->best_first, (HeapEntry){~bits, link->version, index});
}

static void file_jump(Solver *solver, uint32_t jump) {
  Arena *arena = &solver->arena;
  uint32_t a = solver->chain_of[solver->jumps[jump].from],
           b = solver->chain_of[solver->jumps[jump].to];
  if (a == b) {
    vec_push(arena, &solver->chains[a].jumps, jump);
    return;
  }
  MapValue *slot =
      map_slot(arena, &solver->link_by_ends, a < b ? (uint64_t)a << 32 | b : (uint64_t)b << 32 | a);
  if (!slot->number) {
    vec_push(arena, &solver->chains[a].links, solver->links.count);
    vec_push(arena, &solver->chains[b].links, solver->links.count);
    vec_push(arena, &solver->links, (Link){.ends = {a, b}});
    slot->number = solver->links.count;
  }
  vec_push(arena, &solver->links.items[slot->number - 1].jumps, jump);
}

static void rescore(Solver *solver, Chain *chain) {
  chain->score = 0;
  for (uint32_t i = 0; i < chain->jumps.count; i++) {
    Jump jump = solver->jumps[chain->jumps.items[i]];
    chain->score += jump_score(solver->offsets[jump.from] + solver->sizes[jump.from],
                               solver->offsets[jump.to], jump.count);
  }
}

static void move_blocks(Solver *solver, Joining joining, uint32_t into) {
  Plan plan = make_plan(solver, joining);
  Indexes blocks = {0};
  for (unsigned p = 0; p < PART_COUNT; p++) {
    const Chain *chain = &solver->chains[joining.parts[p] == WHOLE ? joining.whole : joining.cut];
    for (uint32_t i = 0; i < chain->blocks.count; i++)
      if (part_of(&plan, chain->blocks.items[i]) == joining.parts[p])
        vec_push(&solver->arena, &blocks, chain->blocks.items[i]);
  }
  Chain *chain = &solver->chains[into];
  chain->blocks = blocks;
  chain->bytes = 0;
  for (uint32_t i = 0; i < blocks.count; i++) {
    solver->chain_of[blocks.items[i]] = into;
    solver->offsets[blocks.items[i]] = chain->bytes;
    chain->bytes += solver->sizes[blocks.items[i]];
  }
}

/* The chain with more links lives on, so that a jump is seldom filed again. */
static void join(Solver *solver, Joining joining) {
  bool cut_stays =
      solver->chains[joining.cut].links.count >= solver->chains[joining.whole].links.count;
  uint32_t into = cut_stays ? joining.cut : joining.whole;
  Chain *kept = &solver->chains[into],
        *gone = &solver->chains[cut_stays ? joining.whole : joining.cut];
  move_blocks(solver, joining, into);
  kept->runs += gone->runs;
  for (uint32_t i = 0; i < gone->jumps.count; i++)
    file_jump(solver, gone->jumps.items[i]);
  for (uint32_t l = 0; l < gone->links.count; l++) {
    Link *link = &solver->links.items[gone->links.items[l]];
    Indexes jumps = link->jumps;
    link->jumps = (Indexes){0};
    link->version++;
    for (uint32_t i = 0; i < jumps.count; i++)
      file_jump(solver, jumps.items[i]);
  }
  *gone = (Chain){0};
  rescore(solver, kept);
  uint32_t live = 0;
  for (uint32_t l = 0; l < kept->links.count; l++)
    if (solver->links.items[kept->links.items[l]].jumps.count)
      appraise(solver, kept->links.items[live++] = kept->links.items[l]);
  kept->links.count = live;
}

static void start(Solver *solver, const Indexes *sizes, const Jumps *jumps) {
  Arena *arena = &solver->arena;
  solver->chain_of = NEW_ARRAY(arena, uint32_t, sizes->count);
  solver->offsets = NEW_ARRAY(arena, uint64_t, sizes->count);
  solver->chains = NEW_ARRAY(arena, Chain, sizes->count);
  for (uint32_t block = 0; block < sizes->count; block++) {
    solver->chain_of[block] = block;
    solver->chains[block].bytes = sizes->items[block];
    vec_push(arena, &solver->chains[block].blocks, block);
  }
  for (uint32_t i = 0; i < jumps->count; i++) {
    Jump jump = jumps->items[i];
    solver->chains[jump.to].runs += (double)jump.count * sizes->items[jump.to];
    file_jump(solver, i);
  }
  for (uint32_t block = 0; block < sizes->count; block++)
    rescore(solver, &solver->chains[block]);
  for (uint32_t i = 0; i < solver->links.count; i++)
    appraise(solver, i);
}

/* The entry's chain, and then the most often run. */
static int compare_chains(const void *a, const void *b) {
  const Chain *x = a, *y = b;
  uint32_t p = x->blocks.items[0], q = y->blocks.items[0];
  int order = p && q ? ORDER(y->runs / (double)y->bytes, x->runs / (double)x->bytes) : 0;
  return order ? order : ORDER(p, q);
}

Indexes ext_tsp_order(Arena *arena, const Indexes *sizes, const Jumps *jumps) {
  Solver solver = {.sizes = sizes->items, .jumps = jumps->items};
  start(&solver, sizes, jumps);
  while (solver.best_first.count) {
    HeapEntry best = heap_pop(&solver.best_first);
    if (best.tie_break == solver.links.items[best.item].version)
      join(&solver, solver.links.items[best.item].best);
  }
  VEC(Chain) chains = {0};
  for (uint32_t i = 0; i < sizes->count; i++)
    if (solver.chains[i].blocks.count)
      vec_push(&solver.arena, &chains, solver.chains[i]);
  vec_sort(&chains, compare_chains);
  Indexes order = {0};
  for (uint32_t c = 0; c < chains.count; c++)
    for (uint32_t i = 0; i < chains.items[c].blocks.count; i++)
      vec_push(arena, &order, chains.items[c].blocks.items[i]);
  arena_free(&solver.arena);
  return order;
}
