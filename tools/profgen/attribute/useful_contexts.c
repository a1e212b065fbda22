/* A call that is cold in each of its contexts may be hot once a compile has added those up. But no
 * chain of calls can get hotter than the sum of all contexts that end in it. So a context stays
 * where that sum is warm. An inliner works hottest first within a size cap, so the more code a
 * chain has, the warmer it must be.
 *
 * The rule is applied twice: to machine stacks, which is rough, and saves making most contexts at
 * all; and to the contexts. */
#include "tools/profgen/attribute/useful_contexts.h"

#include "profile/edit/reshape.h"
#include "profile/merge.h"
#include "profile/stale/checksum.h"
#include "support/count.h"

enum {
  /* This many take a few hundred kilobytes, and serve any options and any viewer. */
  FEW_CONTEXTS = 5000,
  FEW_STACKS = 10000,
  /* A call is warm at this part of the hot count. That leaves room for noise, and for a merge with
   * other runs. */
  WARM_DIVISOR = 4,
  /* What LLVM's inline cost charges at the least. */
  CALL_COST = 30,
  EDGE_COST = 5,
  /* Six times the default hot-threshold. That also covers LLVM's bonus of 15,000 for the only call
   * of a static function. */
  MAX_CALLEE_COST = 18000,
  /* See Warmth. This step is for this many contexts, and with fewer it is larger in proportion. At
   * twice this step, CPython inlines 99% of the same calls as with all contexts. */
  COST_STEP = 1000,
  MANY_CONTEXTS = 48000,
  /* The step is halved while the contexts that remain take more room than this, which holds CPython
   * under 3 MB. A larger program gets room for each function. At the least step, a single call must
   * be about as hot as the inliner itself asks for its cost. */
  ROOM_IN_CONTEXTS = 21000,
  ROOM_OF_BASE_PROFILE = 3,
  CONTEXTS_FOR_EACH_FUNCTION = 4,
  LEAST_COST_STEP = 250,
  /* A function with less code has lost most of what its checksum counts. */
  MAX_CALLEE_BYTES = 8192,
};

/* Of the function's own code, whatever was inlined into it in this build. */
static uint32_t least_cost(uint64_t checksum) {
  return CALL_COST * checksum_calls(checksum) + EDGE_COST * checksum_edges(checksum);
}

static uint32_t cost_at(Place place) {
  const Function *whole = binary_whole_of(place.binary, place.function);
  const ProbeBody *body = probe_table_outer_body(&place.binary->probes, whole->start, whole->end);
  return body && body->descriptor ? least_cost(body->descriptor->checksum) : 0;
}

bool context_starts_afresh(Place place) {
  const Function *whole = place.function ? binary_whole_of(place.binary, place.function) : NULL;
  return whole && whole->end - whole->start > MAX_CALLEE_BYTES && cost_at(place) > MAX_CALLEE_COST;
}

#define NONE UINT32_MAX

/* A call in a context. Calls are in one array, each after the one that it is within. */
typedef struct Call {
  uint64_t key;                     /* equal for the same call in any context */
  uint64_t heat;                    /* its count, or that of the hottest code in its callee */
  uint32_t outer;                   /* the call of the function that makes this one, or NONE */
  uint32_t outer_cost, callee_cost; /* of that function, and of the one called if it is known */
  uint32_t length; /* the result: how many calls, up to this one, its context is to have */
} Call;

typedef VEC(Call) Calls;

/* The calls from `first` to `last` of one context. */
typedef struct Chain {
  uint64_t heat;
  uint32_t first, last, cost;
  uint32_t kind; /* equal for chains of the same calls */
} Chain;

typedef VEC(Chain) Chains;

/* A chain is warm from `count × (1 + the cost of its callees / cost_step)`. */
typedef struct Warmth {
  uint64_t count, cost_step;
} Warmth;

/* Keeps the chains that are warm, and makes each one call longer. */
static void lengthen(Call *calls, Chains *chains, Warmth warmth) {
  Arena scratch = {0};
  Map kinds = {0};
  VEC(uint64_t) heats = {0};
  vec_reserve(&scratch, &heats, 1);
  for (Chain *chain = chains->items; chain < chains->items + chains->count; chain++) {
    MapValue *kind = map_slot(&scratch, &kinds, key_extend(chain->kind, calls[chain->first].key));
    if (!kind->number) {
      vec_push(&scratch, &heats, 0);
      kind->number = heats.count;
    }
    chain->kind = (uint32_t)kind->number - 1;
    heats.items[chain->kind] = count_add(heats.items[chain->kind], chain->heat);
  }
  uint32_t count = chains->count;
  chains->count = 0;
  for (uint32_t i = 0; i < count; i++) {
    Chain chain = chains->items[i];
    uint64_t surcharge = count_multiply(warmth.count, chain.cost) / warmth.cost_step;
    if (heats.items[chain.kind] < count_add(warmth.count, surcharge))
      continue;
    calls[chain.last].length++;
    chain.cost += calls[chain.first].outer_cost;
    chain.first = calls[chain.first].outer;
    if (chain.first != NONE)
      chains->items[chains->count++] = chain;
  }
  arena_free(&scratch);
}

static void choose_lengths(const Calls *calls, uint64_t hot_count, uint64_t cost_step) {
  Warmth warmth = {count_max(hot_count / WARM_DIVISOR, 1), cost_step};
  Arena scratch = {0};
  Chains chains = {0};
  vec_reserve(&scratch, &chains, calls->count);
  for (uint32_t i = 0; i < calls->count; i++)
    calls->items[i].length = 0;
  for (uint32_t i = 0; i < calls->count; i++)
    vec_push(&scratch, &chains,
             (Chain){calls->items[i].heat, i, i, calls->items[i].callee_cost, 0});
  while (chains.count)
    lengthen(calls->items, &chains, warmth);
  /* A context has all the calls of its caller's and one more, or else it is a base profile. */
  for (Call *call = calls->items; call < calls->items + calls->count; call++) {
    uint32_t length = call->outer == NONE ? 1 : calls->items[call->outer].length + 1;
    call->length = length <= call->length ? length : 0;
  }
  arena_free(&scratch);
}

/* Roughly what the summary will say, with branches in the place of probes. */
static uint64_t hot_count_of(const Steps *steps) {
  Arena scratch = {0};
  Map numbers = {0};
  VEC(uint64_t) counts = {0};
  vec_reserve(&scratch, &counts, 1);
  uint64_t total = 0;
  for (const Step *step = steps->steps.items; step < steps->steps.items + steps->steps.count;
       step++) {
    if (step->kind == STEP_VALUE)
      continue;
    MapValue *number = map_slot(&scratch, &numbers, step->end);
    if (!number->number) {
      vec_push(&scratch, &counts, 0);
      number->number = counts.count;
    }
    counts.items[number->number - 1] = count_add(counts.items[number->number - 1], step->count);
    total = count_add(total, step->count);
  }
  vec_sort(&counts, compare_counts_descending);
  uint64_t left = count_scale(total, HOT_CUTOFF, CUTOFF_SCALE), hot_count = 0;
  for (uint32_t i = 0; left && i < counts.count; i++)
    left = count_subtract(left, hot_count = counts.items[i]);
  arena_free(&scratch);
  return hot_count;
}

static Call call_of_stack(const Binaries *binaries, Stack stack) {
  Place place = place_of(binaries, stack.return_address - 1);
  return (Call){.key = stack.return_address,
                .outer = stack.below && !context_starts_afresh(place) ? stack.below - 1 : NONE,
                .outer_cost = place.function ? cost_at(place) : 0};
}

Indexes useful_contexts_of_stacks(Arena *arena, const Binaries *binaries, Steps *steps) {
  Indexes shortened = {0};
  if (steps->stacks.count <= FEW_STACKS)
    return shortened;
  Arena scratch = {0};
  Calls calls = {0};
  vec_reserve(&scratch, &calls, steps->stacks.count);
  for (uint32_t i = 0; i < steps->stacks.count; i++)
    vec_push(&scratch, &calls, call_of_stack(binaries, steps->stacks.items[i]));
  for (const Step *step = steps->steps.items; step < steps->steps.items + steps->steps.count;
       step++)
    if (step->stack)
      calls.items[step->stack - 1].heat = count_max(calls.items[step->stack - 1].heat, step->count);
  choose_lengths(&calls, hot_count_of(steps), COST_STEP);

  vec_push(arena, &shortened, 0);
  for (uint32_t i = 0; i < calls.count; i++) {
    Call call = calls.items[i];
    uint32_t below = call.length > 1 ? shortened.items[call.outer + 1] : 0;
    vec_push(arena, &shortened, call.length ? steps_push(steps, below, call.key) : 0);
  }
  arena_free(&scratch);
  return shortened;
}

/* One for each node, in an array that has callers before their callees. */
typedef struct Context {
  Node *node;
  uint64_t total;  /* with all below it */
  uint32_t caller; /* or NONE */
} Context;

typedef VEC(Context) ContextList;

static void list_subtree(Arena *arena, Node *node, uint32_t caller, ContextList *list) {
  uint32_t index = list->count;
  vec_push(arena, list, (Context){node, node->total, caller});
  for (uint32_t i = 0; i < node->children.count; i++)
    list_subtree(arena, node->children.items[i], index, list);
  if (node->parent)
    list->items[caller].total = count_add(list->items[caller].total, list->items[index].total);
}

static bool may_be_inlined(const Node *node) {
  return node->parent && (node->inlined || least_cost(node->checksum) <= MAX_CALLEE_COST);
}

static Call call_of_context(Context context) {
  const Node *node = context.node, *caller = node->parent;
  if (!may_be_inlined(node))
    return (Call){.outer = NONE};
  const Record *record = node_find_record(caller, node->site);
  const CallTarget *target = record ? record_find_target(record, node->function->guid) : NULL;
  uint64_t heat = target ? target->count : 0;
  for (uint32_t i = 0; i < node->body.count; i++)
    heat = count_max(heat, node->body.items[i].count);
  return (Call){.key = key_extend(caller->function->guid + node->site.id, node->function->guid),
                .heat = heat,
                .outer = may_be_inlined(caller) ? context.caller : NONE,
                .outer_cost = least_cost(caller->checksum),
                .callee_cost = least_cost(node->checksum)};
}

/* Whether no more contexts than this remain once equal ones are merged, base profiles aside. */
static bool lengths_fit(const Calls *calls, uint64_t room) {
  Arena scratch = {0};
  Map distinct = {0};
  uint64_t *keys = NEW_ARRAY(&scratch, uint64_t, calls->count);
  for (uint32_t i = 0; i < calls->count && distinct.count <= room; i++) {
    Call call = calls->items[i];
    if (!call.length)
      continue;
    keys[i] = key_extend(call.length > 1 ? keys[call.outer] : 0, call.key);
    map_slot(&scratch, &distinct, keys[i]);
  }
  arena_free(&scratch);
  return distinct.count <= room;
}

/* `count` is that of the contexts that are not rare. */
static Calls judge_contexts(Arena *arena, const ContextList *list, uint32_t count,
                            const Summary *summary) {
  Calls calls = {0};
  vec_reserve(arena, &calls, list->count);
  for (uint32_t i = 0; i < list->count; i++)
    vec_push(arena, &calls, call_of_context(list->items[i]));
  uint64_t room =
      count_max(count_subtract(ROOM_IN_CONTEXTS, ROOM_OF_BASE_PROFILE * summary->function_count),
                CONTEXTS_FOR_EACH_FUNCTION * summary->function_count);
  uint64_t step = count_max((uint64_t)COST_STEP * MANY_CONTEXTS / count, COST_STEP);
  for (;; step = count_max(step / 2, LEAST_COST_STEP)) {
    choose_lengths(&calls, summary_hot_count(summary), step);
    if (step == LEAST_COST_STEP || lengths_fit(&calls, room))
      return calls;
  }
}

/* A node that is gone has no function, and its parent is its heir. */
static void bequeath(Profile *profile, Node *node, Node *heir) {
  node_add_samples(&profile->arena, heir, node, 1, NULL);
  heir->checksum = count_max(heir->checksum, node->checksum);
  *node = (Node){.parent = heir};
}

static void move_to_base(Profile *profile, Node *node) {
  node->attributes = node->inlined = false;
  bequeath(profile, node, profile_root(profile, node->function));
}

static void move_below(Profile *profile, Node *node, Node *caller) {
  Node *twin = node_find_child(caller, node->site, node->function->guid);
  if (twin)
    bequeath(profile, node, twin);
  else
    node_attach(profile, caller, node);
}

static void drop_empty_roots(Profile *profile) {
  uint32_t kept = 0;
  for (uint32_t i = 0; i < profile->roots.count; i++) {
    Node *root = profile->roots.items[i];
    if (root->sampled || root->children.count)
      profile->roots.items[kept++] = root;
    else
      map_find(&profile->root_by_guid, root->function->guid)->pointer = NULL;
  }
  profile->roots.count = kept;
}

static void fold(Profile *profile, uint64_t least_total, bool keeps_all_others) {
  Arena scratch = {0};
  ContextList list = {0};
  for (uint32_t i = 0; i < profile->roots.count; i++)
    list_subtree(&scratch, profile->roots.items[i], NONE, &list);
  uint32_t count = 0;
  for (uint32_t i = 0; i < list.count; i++)
    count += list.items[i].total >= least_total;
  Calls calls = {0};
  if (!keeps_all_others && count > FEW_CONTEXTS)
    calls = judge_contexts(&scratch, &list, count, &profile->summary);

  for (uint32_t i = 0; i < list.count; i++)
    list.items[i].node->children.count = 0;
  for (uint32_t i = 0; i < list.count; i++) {
    Context context = list.items[i];
    if (context.caller == NONE)
      continue;
    if (context.total >= least_total && (!calls.count || calls.items[i].length))
      move_below(profile, context.node, useful_contexts_heir(list.items[context.caller].node));
    else
      move_to_base(profile, context.node);
  }
  drop_empty_roots(profile);
  arena_free(&scratch);
}

void useful_contexts_keep(Profile *profile, bool keeps_all_others) {
  /* Where all counts are alike, even a hot context may be a little below the least of them. */
  uint64_t warm = count_max(summary_hot_count(&profile->summary) / WARM_DIVISOR, 1);
  fold(profile, count_min(summary_count_at(&profile->summary, TRIM_CUTOFF), warm),
       keeps_all_others);
}

void useful_contexts_fold_below(Profile *profile, uint64_t least_total) {
  fold(profile, least_total, true);
}
