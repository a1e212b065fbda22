#include "profile/analysis/ranking.h"

int compare_functions_by_heat(const void *a, const void *b) {
  const FunctionSamples *x = *(const FunctionSamples *const *)a;
  const FunctionSamples *y = *(const FunctionSamples *const *)b;
  if (x->self != y->self)
    return ORDER(y->self, x->self);
  if (x->inclusive != y->inclusive)
    return ORDER(y->inclusive, x->inclusive);
  return symbol_compare(x->function, y->function);
}

RankedFunctions rank_functions(Arena *arena, const FunctionTotals *totals, uint32_t limit) {
  Best best = best_start(arena, sizeof(FunctionSamples *), compare_functions_by_heat, limit);
  for (uint32_t i = 0; i < totals->profile->symbols.count; i++) {
    const FunctionSamples *function = &totals->functions[i];
    if (function->inclusive)
      best_offer(&best, (const void *)&function);
  }
  best_settle(&best);
  return (RankedFunctions){(const FunctionSamples **)best.items, best.count, best.capacity};
}

/* From the leaf outwards, where two contexts soonest differ. */
static int compare_frames(const Node *x, const Node *y) {
  for (; x && y && x != y; x = x->parent, y = y->parent) {
    if (x->function != y->function)
      return symbol_compare(x->function, y->function);
    int order = location_compare(x->site, y->site);
    if (order)
      return order;
  }
  return ORDER(x != NULL, y != NULL);
}

static int compare_by_self(const void *a, const void *b) {
  const RankedContext *x = a, *y = b;
  return x->self != y->self ? ORDER(y->self, x->self) : compare_frames(x->node, y->node);
}

static int compare_by_inclusive(const void *a, const void *b) {
  const RankedContext *x = a, *y = b;
  return x->inclusive != y->inclusive ? ORDER(y->inclusive, x->inclusive) : compare_by_self(a, b);
}

/* Returns the samples of the subtree. */
static Total offer_contexts(Best *best, const Node *node, const Symbol *function) {
  node_prefetch_children(node);
  Total self = node_samples(node), inclusive = self;
  for (uint32_t i = 0; i < node->children.count; i++)
    inclusive += offer_contexts(best, node->children.items[i], function);
  if (function ? node->function == function && inclusive : self != 0)
    best_offer(best, &(RankedContext){node, self, inclusive});
  return inclusive;
}

RankedContexts rank_contexts(Arena *arena, const FunctionTotals *totals, uint32_t limit) {
  Best best = best_start(arena, sizeof(RankedContext), compare_by_self, limit);
  for (uint32_t i = 0; i < totals->profile->roots.count; i++)
    offer_contexts(&best, totals->profile->roots.items[i], NULL);
  best_settle(&best);
  return (RankedContexts){best.items, best.count, best.capacity};
}

RankedContexts rank_contexts_of(Arena *arena, const FunctionSamples *function, uint32_t limit) {
  Best best = best_start(arena, sizeof(RankedContext), compare_by_inclusive, limit);
  for (uint32_t i = 0; i < function->node_count; i++)
    if (!node_is_recursive(function->nodes[i]))
      offer_contexts(&best, function->nodes[i], function->function);
  best_settle(&best);
  return (RankedContexts){best.items, best.count, best.capacity};
}

static int compare_by_target(const void *a, const void *b) {
  const Call *x = a, *y = b;
  int order = ORDER(location_key(x->site), location_key(y->site));
  return order ? order : ORDER(x->callee->number, y->callee->number);
}

static int compare_by_count(const void *a, const void *b) {
  const Call *x = a, *y = b;
  if (x->count != y->count)
    return ORDER(y->count, x->count);
  if (x->caller != y->caller)
    return symbol_compare(x->caller, y->caller);
  int order = location_compare(x->site, y->site);
  return order ? order : symbol_compare(x->callee, y->callee);
}

static void add_call(Arena *arena, Calls *calls, const Node *node, Location site,
                     const Symbol *callee, uint64_t count) {
  if (count)
    vec_push(arena, calls, (Call){node->function, callee, site, count, 0});
}

static void add_calls(Arena *arena, const Profile *profile, const Node *node, Calls *calls) {
  for (uint32_t i = 0; i < node->body.count; i++) {
    const Record *record = &node->body.items[i];
    for (uint32_t t = 0; t < record->targets.count; t++)
      add_call(arena, calls, node, record->at, record->targets.items[t].callee,
               record->targets.items[t].count);
  }
  /* A nested inlinee's calls are apart from the targets, but a context's are among them. */
  for (uint32_t i = 0; i < node->children.count; i++) {
    const Node *child = node->children.items[i];
    const Record *record =
        profile->kind.layout == LAYOUT_CONTEXT ? node_find_record(node, child->site) : NULL;
    if (!record || !record_find_target(record, child->function->guid))
      add_call(arena, calls, node, child->site, child->function,
               profile_context_entries(profile, child));
  }
}

static void add_up_equal_calls(Calls *calls) {
  vec_sort(calls, compare_by_target);
  uint32_t kept = 0;
  for (uint32_t i = 0; i < calls->count; i++)
    if (kept && compare_by_target(&calls->items[kept - 1], &calls->items[i]) == 0)
      calls->items[kept - 1].count += calls->items[i].count;
    else
      calls->items[kept++] = calls->items[i];
  calls->count = kept;
}

void function_calls(Arena *arena, const FunctionTotals *totals, const FunctionSamples *function,
                    Calls *calls) {
  calls->count = 0;
  for (uint32_t i = 0; i < function->node_count; i++)
    add_calls(arena, totals->profile, function_node(function, i), calls);
  add_up_equal_calls(calls);
  for (uint32_t first = 0, end = 0; first < calls->count; first = end) {
    Total sum = 0;
    Location site = calls->items[first].site;
    for (; end < calls->count && location_compare(calls->items[end].site, site) == 0; end++)
      sum += calls->items[end].count;
    for (uint32_t i = first; i < end; i++)
      calls->items[i].site_count = sum;
    vec_sort_items(&calls->items[first], end - first, sizeof(Call), compare_by_count);
  }
}

static Calls settled_calls(Best *best) {
  best_settle(best);
  return (Calls){best->items, best->count, best->capacity};
}

RankedCalls rank_calls(Arena *arena, const FunctionTotals *totals, uint32_t limit) {
  Best all = best_start(arena, sizeof(Call), compare_by_count, limit), indirect = all;
  Calls calls = {0};
  for (uint32_t f = 0; f < totals->profile->symbols.count; f++) {
    function_calls(arena, totals, &totals->functions[f], &calls);
    for (uint32_t i = 0; i < calls.count; i++) {
      best_offer(&all, &calls.items[i]);
      if (calls.items[i].count != calls.items[i].site_count)
        best_offer(&indirect, &calls.items[i]);
    }
  }
  return (RankedCalls){settled_calls(&all), settled_calls(&indirect)};
}

Calls *rank_callers(Arena *arena, const FunctionTotals *totals, const RankedFunctions *callees,
                    uint32_t limit) {
  Best *lists = NEW_ARRAY(arena, Best, callees->count);
  Best **by_callee = NEW_ARRAY(arena, Best *, totals->profile->symbols.count);
  for (uint32_t i = 0; i < callees->count; i++) {
    lists[i] = best_start(arena, sizeof(Call), compare_by_count, limit);
    by_callee[callees->items[i]->function->number] = &lists[i];
  }
  Calls calls = {0};
  for (uint32_t f = 0; f < totals->profile->symbols.count; f++) {
    function_calls(arena, totals, &totals->functions[f], &calls);
    for (uint32_t i = 0; i < calls.count; i++)
      if (by_callee[calls.items[i].callee->number])
        best_offer(by_callee[calls.items[i].callee->number], &calls.items[i]);
  }
  Calls *callers = NEW_ARRAY(arena, Calls, callees->count);
  for (uint32_t i = 0; i < callees->count; i++)
    callers[i] = settled_calls(&lists[i]);
  return callers;
}
