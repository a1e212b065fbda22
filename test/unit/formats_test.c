#include "test/unit/unit.h"

#include "profile/formats/extbinary/extbinary.h"

#include <string.h>

static const char CONTEXTS[] = "[main]:1:1\n 1: 1\n !CFGChecksum: 1\n"
                               "[main:2 @ a]:5:5\n 1: 5 b:5\n !CFGChecksum: 2\n"
                               "[main:2 @ a:1 @ b]:5:5\n 1: 5\n !CFGChecksum: 3\n"
                               "[main:3 @ c]:900:9\n 1: 900\n !CFGChecksum: 4\n"
                               "[d]:7:7\n 1: 7\n !CFGChecksum: 5\n";
static const char NESTED[] = "main:1:1\n 1: 1\n 2: a:5\n  1: b:5\n   1: 5\n   !CFGChecksum: 3\n"
                             "  !CFGChecksum: 2\n !CFGChecksum: 1\n"
                             "d:912:7\n 1: 912\n !CFGChecksum: 5\n";
static const WriteOptions ENCODINGS[] = {
    {.format = FORMAT_EXTBINARY}, {.md5_names = true, .compress = true}, {.format = FORMAT_TEXT}};

static Str encode(Arena *arena, const char *text, WriteOptions options) {
  Profile profile = {0};
  Error error;
  assert_true(profile_parse(&profile, "p", &(InputFile){.bytes = str_from(text)}, NULL, &error));
  Buffer out = {.arena = arena};
  assert_true(profile_write(&profile, options, sink_into(&out), &error));
  profile_free(&profile);
  return buffer_contents(&out);
}

static Guid guid(const char *name) {
  return name_guid(str_from(name));
}

TEST(a_selection_loads_its_contexts_and_the_whole_summary) {
  for (size_t i = 0; i < 2 * COUNT_OF(ENCODINGS); i++) {
    Arena arena = {0};
    Selection only = {.arena = &arena};
    selection_add(&only, 0, str_from("a"), true);
    Profile profile = {0};
    Error error;
    Str bytes = encode(&arena, i % 2 ? NESTED : CONTEXTS, ENCODINGS[i / 2]);
    assert_true(profile_parse(&profile, "p", &(InputFile){.bytes = bytes}, &only, &error));

    assert_null(profile_find_root(&profile, guid("d")));
    const Node *main = profile_find_root(&profile, guid("main"));
    assert_int_equal(main->children.count, 1);
    const Node *a = node_find_child(main, (Location){2, 0}, guid("a"));
    assert_int_equal(node_find_child(a, (Location){1, 0}, guid("b"))->checksum, 3);
    assert_int_equal(profile.summary.total_count, 918);
    profile_free(&profile);
    arena_free(&arena);
  }
}

static bool parses(Str bytes, const Selection *only) {
  Profile profile = {0};
  Error error;
  bool parsed = profile_parse(&profile, "p", &(InputFile){.bytes = bytes}, only, &error);
  assert_true(parsed || strncmp(error.message, "p:", 2) == 0);
  profile_free(&profile);
  return parsed;
}

TEST(a_binary_file_cut_anywhere_is_refused) {
  Arena arena = {0};
  for (size_t i = 0; i < 4; i++) {
    Str bytes = encode(&arena, i % 2 ? NESTED : CONTEXTS, ENCODINGS[i / 2]);
    for (size_t length = 0; length < bytes.length; length++)
      assert_false(parses((Str){bytes.data, length}, NULL));
  }
  arena_free(&arena);
}

TEST(damage_is_an_error_or_harmless) {
  unsigned refused = 0;
  for (size_t round = 0; round < 60000; round++) {
    Arena arena = {0};
    Selection only = {.arena = &arena};
    selection_add(&only, 0, str_from("a"), true);
    Str bytes = encode(&arena, round % 2 ? NESTED : CONTEXTS, ENCODINGS[round % 3]);
    char *damaged = memcpy(arena_alloc(&arena, bytes.length, 1), bytes.data, bytes.length);
    for (uint32_t left = 1 + random_below(3); left; left--)
      damaged[random_below((uint32_t)bytes.length)] = (char)random_below(round % 5 ? 8 : 256);
    refused += !parses((Str){damaged, bytes.length}, random_below(2) ? &only : NULL);
    arena_free(&arena);
  }
  assert_in_range(refused, 30000, 59999);
}

/* Enough for an index of many blocks. Function n calls 3n + 1 and 3n + 2, modulo their number. */
enum { MANY_FUNCTIONS = 211 };

static void add_contexts(Profile *profile, Node *node, uint32_t function, uint32_t depth) {
  node->sampled = depth != 3 || profile->kind.layout == LAYOUT_NESTED;
  if (node->sampled) {
    node->checksum = profile->kind.probes ? function + 1 : 0;
    node->total = node_record(&profile->arena, node, (Location){1, 0})->count = 1 + depth;
  }
  for (uint32_t site = 1; depth < 4 && site <= 2; site++) {
    uint32_t callee = (3 * function + site) % MANY_FUNCTIONS;
    const Symbol *symbol =
        profile_symbol_named(profile, str_from(arena_printf(&profile->arena, "f%u", callee)));
    add_contexts(profile, node_child(profile, node, (Location){site, 0}, symbol), callee,
                 depth + 1);
  }
}

static Str large_file(Arena *arena, ProfileKind kind, WriteOptions options) {
  Profile profile = {.kind = kind};
  for (uint32_t function = 0; function < MANY_FUNCTIONS; function += 3) {
    Str name = str_from(arena_printf(arena, "f%u", function));
    add_contexts(&profile, profile_root(&profile, profile_symbol_named(&profile, name)), function,
                 0);
  }
  vec_push(&profile.arena, &profile.binary_symbols, str_from("listed"));
  profile_summarize(&profile);
  Buffer out = {.arena = arena};
  Error error;
  assert_true(profile_write(&profile, options, sink_into(&out), &error));
  profile_free(&profile);
  return buffer_contents(&out);
}

/* The samples in and below the selected functions, each weighted by its place. */
static uint64_t fingerprint(const Nodes *nodes, const Selection *only, uint64_t place,
                            bool counts) {
  uint64_t sum = 0;
  for (uint32_t i = 0; i < nodes->count; i++) {
    const Node *node = nodes->items[i];
    uint64_t here = key_extend(key_extend(place, node->site.id), node->function->guid);
    bool is_selected = counts || selection_find(only, node->function->guid);
    sum += (is_selected ? here * (node->total + node->checksum) : 0) +
           fingerprint(&node->children, only, here, is_selected);
  }
  return sum;
}

TEST(the_index_finds_all_that_a_selection_wants) {
  for (uint32_t round = 0; round < 96; round++) {
    Arena arena = {0};
    ProfileKind kind = {.layout = round % 2, .probes = round / 2 % 2};
    InputFile file = {.bytes = large_file(&arena, kind, ENCODINGS[round / 4 % 2])};
    uint64_t digest;
    assert_true(extbinary_stored_digest(file.bytes, &digest));
    Selection only = {.arena = &arena};
    selection_add(&only, 0, str_from("listed"), true);
    selection_add(&only, 0, str_from("absent"), true);
    selection_add(&only, 0, str_from(arena_printf(&arena, "f%u", random_below(MANY_FUNCTIONS))),
                  true);

    Profile whole = {0}, part = {0};
    Error error;
    assert_true(profile_parse(&whole, "p", &file, NULL, &error));
    assert_true(profile_parse(&part, "p", &file, &only, &error));
    assert_int_not_equal(fingerprint(&whole.roots, &only, 0, false), 0);
    assert_int_equal(fingerprint(&part.roots, &only, 0, false),
                     fingerprint(&whole.roots, &only, 0, false));
    assert_true(profile_nodes(&arena, &part).count < profile_nodes(&arena, &whole).count / 2);
    for (uint32_t i = 0; i < only.functions.count; i++) {
      assert_int_equal(only.functions.items[i]->in_binary, i == 0);
      assert_int_equal(only.functions.items[i]->mentioned, i == 2);
    }
    profile_free(&whole);
    profile_free(&part);
    arena_free(&arena);
  }
}

TEST(damage_to_an_indexed_file_is_an_error_or_harmless) {
  Arena arena = {0};
  Selection only = {.arena = &arena};
  for (uint32_t function = 0; function < MANY_FUNCTIONS; function += 20)
    selection_add(&only, 0, str_from(arena_printf(&arena, "f%u", function)), true);
  unsigned refused = 0;
  for (Layout layout = 0; layout < 2; layout++) {
    Str bytes = large_file(&arena, (ProfileKind){layout, .probes = true}, ENCODINGS[0]);
    char *damaged = arena_alloc(&arena, bytes.length, 1);
    for (uint32_t round = 0; round < 2000; round++) {
      memcpy(damaged, bytes.data, bytes.length);
      for (uint32_t left = 8; left; left--)
        damaged[random_below((uint32_t)bytes.length)] = (char)random_below(256);
      refused += !parses((Str){damaged, bytes.length}, &only);
    }
  }
  assert_in_range(refused, 1000, 3999);
  arena_free(&arena);
}

int main(void) {
  const struct CMUnitTest tests[] = {
      cmocka_unit_test(a_selection_loads_its_contexts_and_the_whole_summary),
      cmocka_unit_test(a_binary_file_cut_anywhere_is_refused),
      cmocka_unit_test(damage_is_an_error_or_harmless),
      cmocka_unit_test(the_index_finds_all_that_a_selection_wants),
      cmocka_unit_test(damage_to_an_indexed_file_is_an_error_or_harmless),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}
