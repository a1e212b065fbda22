#include "test/unit/unit.h"

#include "profile/edit/reshape.h"
#include "tools/profgen/attribute/useful_contexts.h"

enum { MAIN = 1, HOT, COLD, HUGE, WRAPPER, LEAF, INNER, FIRST_CALLER };
enum { HOT_COUNT = 100000000, COLD_COUNT = 100000, MANY = 6000, SITE = 2 };

static Node *add(Profile *profile, Node *caller, Guid guid, uint64_t count) {
  const Symbol *function = profile_symbol(profile, guid, (Str){0});
  Node *node = caller ? node_child(profile, caller, (Location){SITE, 0}, function)
                      : profile_root(profile, function);
  node->sampled = true;
  node->checksum = (uint64_t)(guid == HUGE ? 1000 : 1) << 48; /* its calls */
  node->total = node_record(&profile->arena, node, (Location){1, 0})->count = count;
  return node;
}

/* Each of the callers has a cold call of WRAPPER, and that one of LEAF. */
static Profile make_profile(uint32_t callers) {
  Profile profile = {.kind = {.layout = LAYOUT_CONTEXT, .probes = true}};
  Node *top = add(&profile, NULL, MAIN, 1000ULL * HOT_COUNT);
  add(&profile, top, HOT, HOT_COUNT);
  add(&profile, add(&profile, top, COLD, COLD_COUNT), INNER, HOT_COUNT);
  add(&profile, add(&profile, top, HUGE, HOT_COUNT), HOT, HOT_COUNT);
  for (uint32_t i = 0; i < callers; i++) {
    Node *caller = add(&profile, NULL, FIRST_CALLER + i, HOT_COUNT);
    add(&profile, add(&profile, caller, WRAPPER, COLD_COUNT), LEAF, COLD_COUNT);
  }
  profile_summarize(&profile);
  /* So that none is merged for being rare. */
  for (uint32_t i = 0; i < profile.summary.entries.count; i++)
    if (profile.summary.entries.items[i].cutoff >= TRIM_CUTOFF)
      profile.summary.entries.items[i].min_count = 1;
  return profile;
}

static const Node *find(const Profile *profile, Guid caller, Guid callee) {
  const Node *root = profile_find_root(profile, caller);
  return root ? node_find_child(root, (Location){SITE, 0}, callee) : NULL;
}

TEST(a_large_profile_keeps_what_could_be_inlined) {
  Profile profile = make_profile(MANY);
  uint64_t total = profile.summary.total_count;
  useful_contexts_keep(&profile, false);
  assert_non_null(find(&profile, MAIN, HOT));
  assert_null(find(&profile, MAIN, COLD));
  assert_non_null(find(&profile, COLD, INNER));
  assert_null(find(&profile, MAIN, HUGE));
  assert_non_null(find(&profile, HUGE, HOT));
  profile_summarize(&profile);
  assert_int_equal(profile.summary.total_count, total);
  profile_free(&profile);
}

TEST(cold_calls_that_add_up_to_a_hot_one_keep_its_context) {
  Profile profile = make_profile(MANY);
  useful_contexts_keep(&profile, false);
  assert_null(find(&profile, FIRST_CALLER, WRAPPER));
  assert_int_equal(find(&profile, WRAPPER, LEAF)->total, (uint64_t)MANY * COLD_COUNT);
  assert_null(profile_find_root(&profile, LEAF));
  profile_free(&profile);
}

TEST(small_and_exact_profiles_keep_everything) {
  for (int is_exact = 0; is_exact < 2; is_exact++) {
    Profile profile = make_profile(is_exact ? MANY : 100);
    useful_contexts_keep(&profile, is_exact);
    assert_non_null(find(&profile, MAIN, COLD));
    assert_non_null(find(&profile, MAIN, HUGE));
    assert_non_null(find(&profile, FIRST_CALLER, WRAPPER));
    profile_free(&profile);
  }
}

TEST(division_rounds_and_keeps_the_sums) {
  for (Layout layout = LAYOUT_NESTED; layout <= LAYOUT_CONTEXT; layout++) {
    Profile profile = {.kind.layout = layout};
    Node *top = add(&profile, NULL, MAIN, 2499), *callee = add(&profile, top, HOT, 2500);
    node_record(&profile.arena, top, (Location){3, 0});
    Record *call = node_record(&profile.arena, top, (Location){4, 0});
    record_target(&profile.arena, call, top->function)->count = 1;
    record_target(&profile.arena, call, callee->function)->count = 2;
    call->count = 3;
    top->head = 1600;
    top->total = 2499 + 3 + (layout == LAYOUT_NESTED ? 2500 : 0);
    profile_divide(&profile, 1000);
    assert_int_equal(top->head, 2);
    assert_int_equal(top->body.items[0].count, 2);
    assert_int_equal(top->body.items[1].count, 0);
    assert_int_equal(call->targets.items[0].count, 1);
    assert_int_equal(call->count, 2);
    assert_int_equal(callee->total, 3);
    assert_int_equal(top->total, layout == LAYOUT_NESTED ? 7 : 4);
    profile_free(&profile);
  }
}

int main(void) {
  const struct CMUnitTest tests[] = {
      cmocka_unit_test(a_large_profile_keeps_what_could_be_inlined),
      cmocka_unit_test(cold_calls_that_add_up_to_a_hot_one_keep_its_context),
      cmocka_unit_test(small_and_exact_profiles_keep_everything),
      cmocka_unit_test(division_rounds_and_keeps_the_sums),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}
