#include "test/unit/unit.h"

#include "profile/infer/problem.h"

#include <glpk.h>
#include <time.h>

/* Irreducible loops and parallel edges included. With `can_leave`, no loop is endless. */
static Graph random_cfg(Arena *arena, bool can_leave) {
  uint32_t count = 2 + random_below(25);
  Edges edges = {0};
  for (uint32_t block = 0; block + 1 < count; block++) {
    if (can_leave)
      vec_push(arena, &edges, (Edge){block, block + 1 + random_below(count - block - 1)});
    for (uint32_t extra = random_below(3); extra; extra--)
      vec_push(arena, &edges, (Edge){block, 1 + random_below(count - 1)});
  }
  return graph_build(arena, count, &edges);
}

static BlockSample *random_samples(Arena *arena, const Graph *cfg, uint32_t limit) {
  BlockSample *samples = NEW_ARRAY(arena, BlockSample, cfg->node_count);
  uint32_t known_percent = random_below(100);
  for (uint32_t block = 0; block < cfg->node_count; block++) {
    samples[block].known = random_below(100) < known_percent;
    samples[block].count = random_below(4) ? random_below(limit) : 0;
    samples[block].rare = !random_below(10);
    samples[block].expected = random_below(5) ? 0 : random_below(graph_degree(cfg, block) + 1);
  }
  return samples;
}

static void check_flow(Arena *arena, const Graph *cfg, Flow flow, bool can_leave) {
  uint64_t *in = NEW_ARRAY(arena, uint64_t, cfg->node_count);
  uint64_t *out = NEW_ARRAY(arena, uint64_t, cfg->node_count);
  Edges used = {0};
  for (uint32_t e = 0; e < cfg->edge_count; e++) {
    in[cfg->edges[e].to] += flow.edges[e];
    out[cfg->edges[e].from] += flow.edges[e];
    if (flow.edges[e])
      vec_push(arena, &used, cfg->edges[e]);
  }
  Graph carrying = graph_build(arena, cfg->node_count, &used);
  const uint32_t *distance = graph_distances(arena, &carrying, 0);
  for (uint32_t block = 0; block < cfg->node_count; block++) {
    assert_true(block == 0 || in[block] == flow.blocks[block]);
    assert_true(out[block] <= flow.blocks[block]);
    assert_true(!can_leave || !graph_degree(cfg, block) || out[block] == flow.blocks[block]);
    assert_true(!flow.blocks[block] || distance[block] != NO_INDEX);
  }
}

TEST(any_samples_give_a_conserved_and_connected_flow) {
  for (int round = 0; round < 20000; round++) {
    Arena arena = {0};
    Graph cfg = random_cfg(&arena, round % 2);
    const BlockSample *samples = random_samples(&arena, &cfg, round % 3 ? 1000 : 4);
    check_flow(&arena, &cfg, infer_flow(&arena, &cfg, samples), round % 2);
    arena_free(&arena);
  }
}

static int64_t cost_of_flow(const Problem *problem) {
  int64_t cost = 0;
  for (uint32_t e = 0; e < problem->graph.edge_count; e++)
    cost += (int64_t)problem->flow[e] * edge_cost(problem, e);
  for (uint32_t block = 0; block < problem->exit; block++) {
    int64_t excess = (int64_t)outflow(problem, block) - (int64_t)problem->samples[block].count;
    cost += excess > 0 ? excess * raise_cost(problem, block) : -excess * lower_cost(block);
  }
  return cost;
}

/* A variable from 0 up, which counts `sign` times in each of two rows. Row 0 is none. */
static void add_variable(glp_prob *program, int64_t cost, int row, int other_row, double sign) {
  int column = glp_add_cols(program, 1);
  glp_set_col_bnds(program, column, GLP_LO, 0, 0);
  glp_set_obj_coef(program, column, (double)cost);
  glp_set_mat_col(program, column, other_row ? 2 : 1, (int[]){0, row, other_row},
                  (double[]){0, sign, sign});
}

static int outflow_row(uint32_t block) {
  return 2 * (int)block + 1;
}

static int inflow_row(uint32_t block) {
  return 2 * (int)block + 2;
}

/* As a linear program, which shares nothing with the network that fit_flow() makes: what enters a
 * block, and what leaves it, is its sample plus what is raised less what is lowered. */
static int64_t least_cost_by_glpk(const Problem *problem) {
  glp_prob *program = glp_create_prob();
  glp_add_rows(program, 2 * (int)problem->exit);
  for (uint32_t block = 0; block < problem->exit; block++) {
    double count = (double)problem->samples[block].count;
    glp_set_row_bnds(program, outflow_row(block), GLP_FX, count, count);
    glp_set_row_bnds(program, inflow_row(block), block ? GLP_FX : GLP_FR, count, count);
    add_variable(program, raise_cost(problem, block), outflow_row(block), inflow_row(block), -1);
    add_variable(program, lower_cost(block), outflow_row(block), inflow_row(block), 1);
  }
  for (uint32_t e = 0; e < problem->graph.edge_count; e++) {
    Edge edge = problem->graph.edges[e];
    add_variable(program, edge_cost(problem, e), outflow_row(edge.from),
                 edge.to == problem->exit ? 0 : inflow_row(edge.to), 1);
  }
  glp_simplex(program, NULL);
  glp_exact(program, NULL); /* the prices span six powers of ten */
  assert_int_equal(glp_get_status(program), GLP_OPT);
  int64_t cost = (int64_t)glp_get_obj_val(program);
  glp_delete_prob(program);
  return cost;
}

TEST(no_flow_is_closer_to_the_samples_than_the_fitted_one) {
  glp_term_out(GLP_OFF);
  for (int round = 0; round < 500; round++) {
    Arena arena = {0};
    Graph cfg = random_cfg(&arena, round % 2);
    Problem problem = problem_from_cfg(&arena, &cfg, random_samples(&arena, &cfg, 1000));
    fit_flow(&problem);
    assert_int_equal(cost_of_flow(&problem), least_cost_by_glpk(&problem));
    arena_free(&arena);
  }
  glp_free_env();
}

TEST(exact_samples_stay_as_they_are) {
  for (int round = 0; round < 2000; round++) {
    Arena arena = {0};
    Graph cfg = random_cfg(&arena, true);
    BlockSample *samples = NEW_ARRAY(&arena, BlockSample, cfg.node_count);
    for (int run = 0; run < 200; run++) {
      uint32_t block = 0;
      for (samples[0].count++; graph_degree(&cfg, block); samples[block].count++)
        block = cfg.edges[cfg.first[block] + random_below(graph_degree(&cfg, block))].to;
    }
    for (uint32_t block = 0; block < cfg.node_count; block++)
      samples[block].known = block == 0 || random_below(4);
    Flow flow = infer_flow(&arena, &cfg, samples);
    /* Block counts cannot show whether a loop was entered, so connecting it may add a unit. */
    for (uint32_t block = 0; block < cfg.node_count; block++)
      if (samples[block].known)
        assert_in_range(flow.blocks[block], samples[block].count,
                        samples[block].count + cfg.node_count);
    arena_free(&arena);
  }
}

TEST(a_diamond_is_even_though_the_blocks_after_it_differ) {
  Edge edges[] = {{0, 1}, {0, 2}, {1, 3}, {2, 3}, {3, 4}, {3, 5}};
  const BlockSample samples[] = {[0] = {.count = 100, .known = true},
                                 [4] = {.count = 90, .known = true},
                                 [5] = {.count = 10, .known = true}};
  Arena arena = {0};
  Graph cfg = graph_build(&arena, 6, &(Edges){edges, 6, 6});
  const uint64_t expected[] = {50, 50, 50, 50, 90, 10};
  assert_memory_equal(infer_flow(&arena, &cfg, samples).edges, expected, sizeof expected);
  arena_free(&arena);
}

TEST(a_diamond_is_even_though_its_join_has_lost_its_samples) {
  Edge edges[] = {{0, 1}, {0, 2}, {1, 3}, {2, 3}};
  const BlockSample samples[] = {[0] = {.count = 100, .known = true}, [3] = {.known = true}};
  Arena arena = {0};
  Graph cfg = graph_build(&arena, 4, &(Edges){edges, 4, 4});
  const uint64_t expected[] = {50, 50, 50, 50};
  assert_memory_equal(infer_flow(&arena, &cfg, samples).edges, expected, sizeof expected);
  arena_free(&arena);
}

TEST(an_unknown_loop_is_not_called_dead) {
  Edge edges[] = {{0, 1}, {1, 2}, {1, 3}, {2, 1}};
  const BlockSample samples[4] = {[0] = {.count = 1024, .known = true}};
  Arena arena = {0};
  Graph cfg = graph_build(&arena, 4, &(Edges){edges, 4, 4});
  Flow flow = infer_flow(&arena, &cfg, samples);
  assert_in_range(flow.blocks[2], 1000, 1024);
  assert_int_equal(flow.blocks[3], 1024);
  arena_free(&arena);
}

/* Each check sends three runs into a chain of clean-ups, which has no samples. */
static Graph ladder(Arena *arena, uint32_t checks, BlockSample **samples) {
  uint32_t end = 2 * checks;
  Edges edges = {0};
  *samples = NEW_ARRAY(arena, BlockSample, end + 1);
  for (uint32_t i = 0; i < checks; i++) {
    vec_push(arena, &edges, (Edge){i, end - 1 - i});
    vec_push(arena, &edges, (Edge){i, i + 1 < checks ? i + 1 : end});
    vec_push(arena, &edges, (Edge){checks + i, checks + i + 1});
    (*samples)[i] = (BlockSample){.count = 1000000 - 3 * i, .known = true};
  }
  (*samples)[end] = (*samples)[0];
  return graph_build(arena, end + 1, &edges);
}

/* Over ten times what these take, and half of what they would with a pass for each check. */
enum { MOST_SECONDS = 12 };

TEST(thousands_of_checks_are_fitted_together) {
  enum { CHECKS = 6000 };
  Arena arena = {0};
  BlockSample *samples;
  Graph cfg = ladder(&arena, CHECKS, &samples);
  clock_t start = clock();
  Flow flow = infer_flow(&arena, &cfg, samples);
  assert_in_range((clock() - start) / CLOCKS_PER_SEC, 0, MOST_SECONDS);
  /* For the last few, the whole chain's edges cost more than a wrong count. */
  for (uint32_t i = 0; i < CHECKS - 10; i++)
    assert_int_equal(flow.blocks[i], samples[i].count);
  check_flow(&arena, &cfg, flow, true);
  arena_free(&arena);
}

TEST(one_region_is_not_spread_for_each_of_its_thousands_of_feeders) {
  enum { CHECKS = 20000 };
  Arena arena = {0};
  BlockSample *samples;
  Graph cfg = ladder(&arena, CHECKS, &samples);
  Problem problem = problem_from_cfg(&arena, &cfg, samples);
  for (uint32_t i = 0; i < CHECKS; i++) {
    problem.flow[cfg.first[i]] = 3;
    problem.flow[cfg.first[i] + 1] = samples[i].count - 3;
    problem.flow[cfg.first[CHECKS + i]] = 3 * ((uint64_t)i + 1);
  }
  problem.flow[cfg.edge_count] = samples[0].count;
  clock_t start = clock();
  spread_flow(&problem);
  assert_in_range((clock() - start) / CLOCKS_PER_SEC, 0, MOST_SECONDS);
  for (uint32_t i = 0; i < CHECKS; i++)
    assert_int_equal(outflow(&problem, i), samples[i].count);
  arena_free(&arena);
}

int main(void) {
  const struct CMUnitTest tests[] = {
      cmocka_unit_test(any_samples_give_a_conserved_and_connected_flow),
      cmocka_unit_test(no_flow_is_closer_to_the_samples_than_the_fitted_one),
      cmocka_unit_test(exact_samples_stay_as_they_are),
      cmocka_unit_test(a_diamond_is_even_though_the_blocks_after_it_differ),
      cmocka_unit_test(a_diamond_is_even_though_its_join_has_lost_its_samples),
      cmocka_unit_test(an_unknown_loop_is_not_called_dead),
      cmocka_unit_test(thousands_of_checks_are_fitted_together),
      cmocka_unit_test(one_region_is_not_spread_for_each_of_its_thousands_of_feeders),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}
