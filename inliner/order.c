/* Calls are accepted hottest first, unless one would close a cycle of accepted calls, while an
 * order that agrees with all of them is kept up to date. It starts as reverse postorder, which
 * without cycles never needs to change. */
#include "inliner/order.h"

#include "support/count.h"
#include "support/graph.h"

void call_graph_add_function(CallGraph *graph, Guid function) {
  MapValue *slot = map_slot(graph->arena, &graph->function_by_guid, function);
  graph->function_count++;
  if (!slot->number)
    slot->number = graph->function_count;
}

void call_graph_add_call(CallGraph *graph, Guid caller, Guid callee, uint64_t count) {
  uint64_t from = map_number(&graph->function_by_guid, caller);
  uint64_t to = map_number(&graph->function_by_guid, callee);
  if (!from || !to)
    return;
  MapValue *slot = map_slot(graph->arena, &graph->call_by_ends, from << 32 | to);
  if (!slot->number) {
    vec_push(graph->arena, &graph->calls, (WeightedCall){(uint32_t)from - 1, (uint32_t)to - 1, 0});
    slot->number = graph->calls.count;
  }
  WeightedCall *call = &graph->calls.items[slot->number - 1];
  call->count = count_add(call->count, count);
}

/* `caller` is the nearest frame that is a function of the module, or NULL. */
static void add_context(CallGraph *graph, const Node *node, const Symbol *caller) {
  if (map_find(&graph->function_by_guid, node->function->guid)) {
    if (caller)
      call_graph_add_call(graph, caller->guid, node->function->guid, node_entry_count(node));
    caller = node->function;
  }
  for (uint32_t r = 0; caller && r < node->body.count; r++) {
    const Record *record = &node->body.items[r];
    /* A call without a context has nothing to lose in a cycle, so its count is left out. */
    for (uint32_t t = 0; t < record->targets.count; t++)
      call_graph_add_call(graph, caller->guid, record->targets.items[t].callee->guid, 0);
  }
  for (uint32_t i = 0; i < node->children.count; i++)
    add_context(graph, node->children.items[i], caller);
}

void call_graph_add_profile(CallGraph *graph, const Profile *profile) {
  for (uint32_t i = 0; i < profile->roots.count; i++)
    add_context(graph, profile->roots.items[i], NULL);
}

typedef struct Order {
  Arena *arena;
  uint32_t *function_at, *position_of;
  Indexes *callees; /* by function: the accepted calls */
  bool *reached;
  Indexes found;
} Order;

/* Marks what `start` reaches without passing the position of `goal`. Returns whether that has it.
 */
static bool reaches(Order *order, uint32_t start, uint32_t goal) {
  order->found.count = 0;
  vec_push(order->arena, &order->found, start);
  order->reached[start] = true;
  for (uint32_t i = 0; i < order->found.count; i++) {
    const Indexes *callees = &order->callees[order->found.items[i]];
    for (uint32_t c = 0; c < callees->count; c++) {
      uint32_t callee = callees->items[c];
      if (callee == goal)
        return true;
      if (!order->reached[callee] && order->position_of[callee] < order->position_of[goal]) {
        order->reached[callee] = true;
        vec_push(order->arena, &order->found, callee);
      }
    }
  }
  return false;
}

static void place(Order *order, uint32_t function, uint32_t position) {
  order->function_at[position] = function;
  order->position_of[function] = position;
}

/* Moves the reached functions to the end of a range of positions, keeping their order. */
static void move_reached_back(Order *order, uint32_t first, uint32_t last) {
  uint32_t next = first;
  order->found.count = 0;
  for (uint32_t position = first; position <= last; position++) {
    uint32_t function = order->function_at[position];
    if (order->reached[function])
      vec_push(order->arena, &order->found, function);
    else
      place(order, function, next++);
  }
  for (uint32_t i = 0; i < order->found.count; i++)
    place(order, order->found.items[i], next++);
}

static void accept_unless_cyclic(Order *order, WeightedCall call) {
  if (order->position_of[call.callee] < order->position_of[call.caller]) {
    bool cyclic = reaches(order, call.callee, call.caller);
    if (!cyclic)
      move_reached_back(order, order->position_of[call.callee], order->position_of[call.caller]);
    for (uint32_t i = 0; i < order->found.count; i++)
      order->reached[order->found.items[i]] = false;
    if (cyclic)
      return;
  }
  vec_push(order->arena, &order->callees[call.caller], call.callee);
}

static int compare_calls(const void *a, const void *b) {
  const WeightedCall *x = a, *y = b;
  if (x->count != y->count)
    return ORDER(y->count, x->count);
  return x->caller != y->caller ? ORDER(x->caller, y->caller) : ORDER(x->callee, y->callee);
}

/* Kosaraju's way: in reverse postorder, a walk against the calls finds just one cycle's functions.
 */
static bool *find_recursive(Arena *arena, const Graph *calls, const Indexes *postorder) {
  bool *is_recursive = NEW_ARRAY(arena, bool, calls->node_count);
  bool *seen = NEW_ARRAY(arena, bool, calls->node_count);
  Graph callers = graph_reverse(arena, calls);
  Indexes cycle = {0};
  for (uint32_t i = postorder->count; i-- > 0; cycle.count = 0) {
    graph_postorder(arena, &callers, postorder->items[i], seen, &cycle);
    for (uint32_t k = 0; cycle.count > 1 && k < cycle.count; k++)
      is_recursive[cycle.items[k]] = true;
  }
  for (uint32_t e = 0; e < calls->edge_count; e++)
    is_recursive[calls->edges[e].from] |= calls->edges[e].from == calls->edges[e].to;
  return is_recursive;
}

CallOrder call_graph_top_down(CallGraph *graph) {
  Arena *arena = graph->arena;
  uint32_t count = graph->function_count;
  vec_sort(&graph->calls, compare_calls);
  Edges edges = {0};
  for (uint32_t i = 0; i < graph->calls.count; i++)
    vec_push(arena, &edges, (Edge){graph->calls.items[i].caller, graph->calls.items[i].callee});
  Graph all = graph_build(arena, count, &edges);
  bool *seen = NEW_ARRAY(arena, bool, count);
  Indexes postorder = {0};
  for (uint32_t function = count; function-- > 0;)
    graph_postorder(arena, &all, function, seen, &postorder);

  Order order = {.arena = arena,
                 .function_at = NEW_ARRAY(arena, uint32_t, count),
                 .position_of = NEW_ARRAY(arena, uint32_t, count),
                 .callees = NEW_ARRAY(arena, Indexes, count),
                 .reached = NEW_ARRAY(arena, bool, count)};
  for (uint32_t i = 0; i < postorder.count; i++)
    place(&order, postorder.items[i], count - 1 - i);
  for (uint32_t i = 0; i < graph->calls.count; i++)
    if (graph->calls.items[i].caller != graph->calls.items[i].callee)
      accept_unless_cyclic(&order, graph->calls.items[i]);
  return (CallOrder){order.function_at, find_recursive(arena, &all, &postorder)};
}
