/* The laws of whole profiles, on random ones of every kind. */
#include "test/unit/unit.h"

#include "profile/edit/sum.h"
#include "profile/formats/formats.h"
#include "profile/merge.h"
#include "profile/values.h"

enum { FUNCTIONS = 8, LOCATIONS = 5 };

/* What a format has room for. */
typedef struct Range {
  ProfileKind kind;
  bool for_gcc;
} Range;

static Range random_range(void) {
  if (!random_below(5))
    return (Range){.for_gcc = true};
  return (Range){.kind = {.layout = random_below(2), .probes = random_below(2)}};
}

/* Of every length, and so large that sums reach the limit. */
static uint64_t random_count(Range range) {
  if (range.for_gcc)
    return 1 + ((uint64_t)random_below(1000) << random_below(40));
  return random_below(4) ? random_below(1000)
                         : (UINT64_MAX - random_below(1000)) >> random_below(2) * random_below(64);
}

static Location random_location(Range range) {
  return (Location){1 + random_below(LOCATIONS), range.kind.probes ? 0 : random_below(3)};
}

static const Symbol *random_function(Profile *profile) {
  const char *name = arena_printf(&profile->arena, "f%u", random_below(FUNCTIONS));
  return profile_symbol_named(profile, str_from(name));
}

static void add_samples(Profile *profile, Node *node, Range range) {
  Arena *arena = &profile->arena;
  node->sampled = true;
  node->checksum = range.kind.probes ? node->function->guid >> 4 : 0;
  node->total = random_count(range);
  if (!node->parent || range.kind.layout == LAYOUT_CONTEXT)
    node->head = random_count(range);
  for (uint32_t records = 1 + random_below(4); records; records--) {
    Record *record = node_record(arena, node, random_location(range));
    record->count = random_count(range);
    for (uint32_t targets = random_below(3); targets; targets--)
      record_target(arena, record, random_function(profile))->count = random_count(range);
  }
  static const ValueKind KINDS[] = {VALUE_EDGE, VALUE_SIZE, VALUE_VTABLE,
                                    VALUE_KIND('z', 'z', 'z', 'z')};
  while (!range.for_gcc && random_below(2)) {
    ValueCount seen = {KINDS[random_below(COUNT_OF(KINDS))],
                       random_location(range),
                       {random_below(2) ? random_below(3) : UINT64_MAX},
                       random_count(range)};
    if (seen.kind == VALUE_VTABLE)
      seen.vtable = random_function(profile);
    node_add_value(arena, node, seen);
  }
}

/* Few functions and locations, so that any two profiles share contexts. */
static Profile random_profile(Range range) {
  Profile profile = {.kind = range.kind};
  for (uint32_t left = 1 + random_below(20); left; left--) {
    Node *node = profile_root(&profile, random_function(&profile));
    for (uint32_t depth = random_below(4); depth; depth--) {
      if (range.kind.layout == LAYOUT_NESTED)
        add_samples(&profile, node, range);
      node = node_child(&profile, node, random_location(range), random_function(&profile));
    }
    add_samples(&profile, node, range);
  }
  profile_summarize(&profile);
  return profile;
}

static void assert_same_location(Location a, Location b) {
  assert_int_equal(location_compare(a, b), 0);
}

static void assert_same_record(const Record *a, const Record *b) {
  assert_same_location(a->at, b->at);
  assert_int_equal(a->count, b->count);
  assert_int_equal(a->targets.count, b->targets.count);
  for (uint32_t i = 0; i < a->targets.count; i++) {
    assert_int_equal(a->targets.items[i].callee->guid, b->targets.items[i].callee->guid);
    assert_int_equal(a->targets.items[i].count, b->targets.items[i].count);
  }
}

static void assert_same_values(ValueSpan a, ValueSpan b) {
  assert_int_equal(a.count, b.count);
  for (uint32_t i = 0; i < a.count && i < b.count; i++) {
    assert_int_equal(compare_values(&a.items[i], &b.items[i]), 0);
    assert_int_equal(a.items[i].count, b.items[i].count);
  }
}

static void assert_same_tree(const Node *a, const Node *b, bool with_totals) {
  assert_non_null(b);
  assert_int_equal(a->function->guid, b->function->guid);
  assert_same_location(a->site, b->site);
  assert_int_equal(a->sampled, b->sampled);
  assert_int_equal(a->checksum, b->checksum);
  assert_int_equal(a->head, b->head);
  assert_true(!with_totals || a->total == b->total);
  assert_same_values(node_values(a), node_values(b));
  assert_int_equal(a->body.count, b->body.count);
  for (uint32_t i = 0; i < a->body.count; i++)
    assert_same_record(&a->body.items[i], &b->body.items[i]);
  assert_int_equal(a->children.count, b->children.count);
  for (uint32_t i = 0; i < a->children.count; i++)
    assert_same_tree(a->children.items[i], b->children.items[i], with_totals);
}

static void assert_same_profile(const Profile *a, const Profile *b, bool with_totals) {
  assert_int_equal(a->kind.layout, b->kind.layout);
  assert_int_equal(a->kind.probes, b->kind.probes);
  assert_int_equal(a->roots.count, b->roots.count);
  for (uint32_t i = 0; i < a->roots.count; i++) {
    const Node *root = a->roots.items[i];
    assert_same_tree(root, profile_find_root(b, root->function->guid), with_totals);
  }
}

static void assert_done(bool done, const Error *error) {
  assert_string_equal(done ? "" : error->message, "");
}

static Str encode(Arena *arena, const Profile *profile, WriteOptions options) {
  Buffer out = {.arena = arena};
  Error error;
  assert_done(profile_write(profile, options, sink_into(&out), &error), &error);
  return buffer_contents(&out);
}

static WriteOptions random_encoding(Range range) {
  if (range.for_gcc)
    return (WriteOptions){.format = FORMAT_GCOV, .gcov_version = 1 + random_below(3)};
  if (!random_below(3))
    return (WriteOptions){.format = FORMAT_TEXT};
  return (WriteOptions){.md5_names = random_below(2), .compress = random_below(2)};
}

TEST(every_format_gives_back_what_was_written) {
  for (int round = 0; round < 1000; round++) {
    Arena arena = {0};
    Range range = random_range();
    Profile written = random_profile(range), read = {0};
    WriteOptions options = random_encoding(range);
    InputFile file = {.bytes = encode(&arena, &written, options)};
    Error error;
    assert_done(profile_parse(&read, "p", &file, NULL, &error), &error);
    assert_same_profile(&written, &read, !range.for_gcc); /* GCC's format stores no totals */
    assert_true(options.md5_names || str_equal(encode(&arena, &read, options), file.bytes));
    profile_free(&written);
    profile_free(&read);
    arena_free(&arena);
  }
}

static Profile sum_of(const Profile *a, const Profile *b) {
  Profile sum = {.kind = a->kind};
  Error error;
  assert_done(profile_add(&sum, a, &error) && profile_add(&sum, b, &error), &error);
  return sum;
}

TEST(adding_is_commutative_and_associative_and_has_a_zero) {
  for (int round = 0; round < 300; round++) {
    Range range = random_range();
    Profile a = random_profile(range), b = random_profile(range), c = random_profile(range);
    Profile ab = sum_of(&a, &b), ba = sum_of(&b, &a), bc = sum_of(&b, &c);
    Profile ab_c = sum_of(&ab, &c), a_bc = sum_of(&a, &bc);
    Profile a0 = sum_of(&a, &(Profile){.kind = range.kind});
    assert_same_profile(&ab, &ba, true);
    assert_same_profile(&ab_c, &a_bc, true);
    assert_same_profile(&a, &a0, true);
    Profile *all[] = {&a, &b, &c, &ab, &ba, &bc, &ab_c, &a_bc, &a0};
    for (size_t i = 0; i < COUNT_OF(all); i++)
      profile_free(all[i]);
  }
}

int main(void) {
  const struct CMUnitTest tests[] = {
      cmocka_unit_test(every_format_gives_back_what_was_written),
      cmocka_unit_test(adding_is_commutative_and_associative_and_has_a_zero),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}
