#include "test/unit/unit.h"
#include "tools/layout/ext_tsp.h"

#include <stdbool.h>

typedef struct Case {
  Arena arena;
  Indexes sizes;
  Jumps jumps;
} Case;

static void add_blocks(Case *c, uint32_t count, uint32_t size) {
  while (count--)
    vec_push(&c->arena, &c->sizes, size);
}

static void add_jump(Case *c, uint32_t from, uint32_t to, uint64_t count) {
  vec_push(&c->arena, &c->jumps, (Jump){from, to, count});
}

static Indexes solve(Case *c) {
  Indexes order = ext_tsp_order(&c->arena, &c->sizes, &c->jumps);
  bool *seen = NEW_ARRAY(&c->arena, bool, c->sizes.count);
  assert_int_equal(order.count, c->sizes.count);
  assert_int_equal(order.items[0], 0);
  for (uint32_t i = 0; i < order.count; i++) {
    assert_false(seen[order.items[i]]);
    seen[order.items[i]] = true;
  }
  return order;
}

TEST(a_diamond_falls_through_its_hot_arm) {
  Case c = {0};
  add_blocks(&c, 4, 16);
  add_jump(&c, 0, 1, 1);
  add_jump(&c, 1, 3, 1);
  add_jump(&c, 0, 2, 99);
  add_jump(&c, 2, 3, 99);
  assert_memory_equal(solve(&c).items, ((uint32_t[]){0, 2, 3, 1}), 4 * sizeof(uint32_t));
  arena_free(&c.arena);
}

/* Blocks 0 and 2 are joined first, and only a cut lets 1 in. */
TEST(a_triangle_is_cut_open) {
  Case c = {0};
  add_blocks(&c, 3, 16);
  add_jump(&c, 0, 2, 60);
  add_jump(&c, 0, 1, 40);
  add_jump(&c, 1, 2, 40);
  assert_memory_equal(solve(&c).items, ((uint32_t[]){0, 1, 2}), 3 * sizeof(uint32_t));
  arena_free(&c.arena);
}

static double best_score(Case *c, Indexes *order, uint32_t fixed) {
  if (fixed == order->count)
    return ext_tsp_score(&c->sizes, &c->jumps, order);
  double best = 0;
  for (uint32_t i = fixed; i < order->count; i++) {
    uint32_t here = order->items[fixed], there = order->items[i];
    order->items[fixed] = there, order->items[i] = here;
    double score = best_score(c, order, fixed + 1);
    order->items[fixed] = here, order->items[i] = there;
    best = score > best ? score : best;
  }
  return best;
}

TEST(random_graphs_come_near_the_best_order) {
  enum { CASES = 300, BLOCKS = 7, JUMPS = 11 };
  double shares = 0;
  for (int n = 0; n < CASES; n++) {
    Case c = {0};
    for (int i = 0; i < BLOCKS; i++)
      add_blocks(&c, 1, 1 + random_below(200));
    for (int i = 0; i < JUMPS; i++) {
      uint32_t from = random_below(BLOCKS), to = random_below(BLOCKS);
      add_jump(&c, from, to, 1 + random_below(1000));
    }
    Indexes order = solve(&c);
    double found = ext_tsp_score(&c.sizes, &c.jumps, &order);
    shares += found / best_score(&c, &order, 1);
    arena_free(&c.arena);
  }
  assert_true(shares / CASES > 0.98);
}

TEST(an_interpreter_with_thousands_of_cases_is_ordered) {
  enum { BLOCKS = 5000 };
  Case c = {0};
  add_blocks(&c, BLOCKS, 20);
  for (uint32_t i = 1; i < BLOCKS; i++) {
    add_jump(&c, 0, i, i);
    add_jump(&c, i, 0, i);
  }
  assert_int_equal(solve(&c).items[1], BLOCKS - 1);
  arena_free(&c.arena);
}

int main(void) {
  const struct CMUnitTest tests[] = {
      cmocka_unit_test(a_diamond_falls_through_its_hot_arm),
      cmocka_unit_test(a_triangle_is_cut_open),
      cmocka_unit_test(random_graphs_come_near_the_best_order),
      cmocka_unit_test(an_interpreter_with_thousands_of_cases_is_ordered),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}
