#include "test/unit/unit.h"

#include "inliner/order.h"
#include "profile/contexts.h"

enum { FUNCTIONS = 6, SITES = 3, BLOCK = SITES + 2 };

static uint64_t samples_of(const Node *node) {
  const Record *record = node_find_record(node, (Location){BLOCK, 0});
  return record ? record->count : 0;
}

/* Few functions and deep contexts, so that nearly all are recursive. Returns the samples in it. */
static uint64_t grow_tree(Profile *profile) {
  profile->kind.layout = LAYOUT_CONTEXT;
  Nodes nodes = {0};
  uint64_t total = 0;
  for (int i = 0; i < 300; i++) {
    const Symbol *function = profile_symbol(profile, 1 + random_below(FUNCTIONS), (Str){0});
    Node *parent = i && random_below(20) ? nodes.items[random_below(nodes.count)] : NULL;
    Node *node = parent
                     ? node_child(profile, parent, (Location){2 + random_below(SITES), 0}, function)
                     : profile_root(profile, function);
    uint32_t count = random_below(1000);
    node->sampled = true;
    node_record(&profile->arena, node, (Location){BLOCK, 0})->count += count;
    total += count;
    vec_push(&profile->arena, &nodes, node);
  }
  return total;
}

/* Inlines some of the calls, as a function would. Returns the samples that it then describes. */
static uint64_t use(Node *node) {
  contexts_claim(node);
  uint64_t used = samples_of(node);
  for (uint32_t i = 0; i < node->children.count; i++)
    if (random_below(2))
      used += use(node->children.items[i]);
  return used;
}

TEST(every_sample_is_used_exactly_once) {
  for (int round = 0; round < 500; round++) {
    Profile profile = {0};
    uint64_t total = grow_tree(&profile), used = 0;
    Contexts contexts = {.profile = &profile};
    for (Guid function = 1; function <= FUNCTIONS; function++)
      contexts_will_visit(&contexts, function);
    contexts_prepare(&contexts);
    for (Guid function = 1; function <= FUNCTIONS; function++) {
      Node *base = contexts_visit(&contexts, function);
      used += base ? use(base) : 0;
    }
    assert_int_equal(used, total);
    profile_free(&profile);
  }
}

TEST(only_the_cold_calls_of_a_cycle_go_upward) {
  enum { COUNT = 40 };
  for (int round = 0; round < 500; round++) {
    Arena arena = {0};
    CallGraph graph = {.arena = &arena};
    uint32_t height[COUNT], position[COUNT];
    for (uint32_t function = 0; function < COUNT; function++) {
      call_graph_add_function(&graph, function);
      height[function] = random_below(1000);
    }
    for (int i = 0; i < 100; i++) {
      uint32_t caller = random_below(COUNT), callee = random_below(COUNT);
      call_graph_add_call(&graph, caller, callee, height[caller] > height[callee] ? 1000 : 1);
    }
    const uint32_t *order = call_graph_top_down(&graph).functions;
    for (uint32_t i = 0; i < COUNT; i++)
      position[order[i]] = i;
    for (uint32_t i = 0; i < graph.calls.count; i++) {
      WeightedCall call = graph.calls.items[i];
      assert_true(call.count < 1000 || position[call.caller] < position[call.callee]);
    }
    arena_free(&arena);
  }
}

int main(void) {
  const struct CMUnitTest tests[] = {
      cmocka_unit_test(every_sample_is_used_exactly_once),
      cmocka_unit_test(only_the_cold_calls_of_a_cycle_go_upward),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}
