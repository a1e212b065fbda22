#include "test/unit/unit.h"

#include "profile/formats/formats.h"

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

static bool append(void *buffer, Str bytes, Error *error) {
  (void)error;
  buffer_append(buffer, bytes);
  return true;
}

static Str encode(Arena *arena, const char *text, WriteOptions options) {
  Profile profile = {0};
  Error error;
  assert_true(profile_parse(&profile, "p", &(InputFile){.bytes = str_from(text)}, NULL, &error));
  Buffer out = {.arena = arena};
  assert_true(profile_write(&profile, options, (Sink){&out, append, "p"}, &error));
  profile_free(&profile);
  return buffer_contents(&out);
}

static Guid guid(const char *name) {
  return name_guid(str_from(name));
}

TEST(a_selection_loads_its_contexts_and_the_whole_summary) {
  for (size_t i = 0; i < 2 * COUNT_OF(ENCODINGS); i++) {
    Arena arena = {0};
    Selection only = {0};
    selection_add(&arena, &only, str_from("a"));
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
    Selection only = {0};
    selection_add(&arena, &only, str_from("a"));
    Str bytes = encode(&arena, round % 2 ? NESTED : CONTEXTS, ENCODINGS[round % 3]);
    char *damaged = memcpy(arena_alloc(&arena, bytes.length, 1), bytes.data, bytes.length);
    for (uint32_t left = 1 + random_below(3); left; left--)
      damaged[random_below((uint32_t)bytes.length)] = (char)random_below(round % 5 ? 8 : 256);
    refused += !parses((Str){damaged, bytes.length}, random_below(2) ? &only : NULL);
    arena_free(&arena);
  }
  assert_in_range(refused, 30000, 59999);
}

int main(void) {
  const struct CMUnitTest tests[] = {
      cmocka_unit_test(a_selection_loads_its_contexts_and_the_whole_summary),
      cmocka_unit_test(a_binary_file_cut_anywhere_is_refused),
      cmocka_unit_test(damage_is_an_error_or_harmless),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}
