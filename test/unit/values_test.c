/* What becomes of value sites when a profile is edited. */
#include "profile/edit/reshape.h"
#include "profile/merge.h"
#include "profile/stale/edits.h"
#include "profile/values.h"
#include "test/unit/unit.h"

static Node *function_f(Profile *profile) {
  Node *node = profile_root(profile, profile_symbol_named(profile, str_from("f")));
  node->sampled = true;
  return node;
}

static void add(Profile *profile, ValueKind kind, uint32_t id, uint64_t value, uint64_t count) {
  node_add_value(&profile->arena, function_f(profile), (ValueCount){kind, {id, 0}, {value}, count});
}

static uint64_t count_of(Profile *profile, ValueKind kind, uint32_t id, uint64_t value) {
  return values_count_of(node_value_site(function_f(profile), kind, (Location){id, 0}), value);
}

TEST(sites_follow_matched_probes) {
  Profile profile = {.kind.probes = true};
  function_f(&profile)->checksum = 1;
  add(&profile, VALUE_EDGE, 1, 2, 30);
  add(&profile, VALUE_EDGE, 1, 4, 70);
  add(&profile, VALUE_EDGE, 2, 3, 10);
  add(&profile, VALUE_EDGE, 2, 4, 20);
  add(&profile, VALUE_SIZE, 3, 4, 10);
  add(&profile, VALUE_SIZE, 4, 4, 100);

  Arena arena = {0};
  Edits edits = {.arena = &arena};
  Match match = {function_f(&profile)->function->guid, 1, 2, .leads = true};
  vec_push(&arena, &match.runs, (Run){1, 1, 2});
  vec_push(&arena, &match.runs, (Run){4, 9, 1});
  edits_add_match(&edits, match);
  edits_apply(&edits, &(Selection){.arena = &arena}, &profile);

  assert_int_equal(count_of(&profile, VALUE_EDGE, 1, 2), 30);
  assert_int_equal(count_of(&profile, VALUE_EDGE, 1, 9), 70);
  assert_int_equal(count_of(&profile, VALUE_SIZE, 9, 4), 100);
  assert_int_equal(node_values(function_f(&profile)).count, 3);
  arena_free(&arena);
  profile_free(&profile);
}

TEST(counts_are_divided_but_not_values) {
  Profile profile = {0};
  add(&profile, VALUE_SIZE, 1, 64, 1000);
  profile_divide(&profile, 10);
  assert_int_equal(count_of(&profile, VALUE_SIZE, 1, 64), 100);
  profile_free(&profile);
}

TEST(few_values_are_added_to_many) {
  Profile many = {0}, few = {0};
  for (uint32_t id = 1; id <= 1000; id++)
    add(&many, VALUE_SIZE, id, 8, 1);
  add(&few, VALUE_SIZE, 500, 4, 2);
  add(&few, VALUE_SIZE, 500, 8, 3);
  node_add_samples(&many.arena, function_f(&many), function_f(&few), 2, NULL);
  assert_int_equal(count_of(&many, VALUE_SIZE, 500, 4), 4);
  assert_int_equal(count_of(&many, VALUE_SIZE, 500, 8), 7);
  assert_int_equal(values_total(node_values(function_f(&many))), 1010);
  profile_free(&many);
  profile_free(&few);
}

int main(void) {
  const struct CMUnitTest tests[] = {cmocka_unit_test(sites_follow_matched_probes),
                                     cmocka_unit_test(counts_are_divided_but_not_values),
                                     cmocka_unit_test(few_values_are_added_to_many)};
  return cmocka_run_group_tests(tests, NULL, NULL);
}
