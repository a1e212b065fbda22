#include "test/unit/unit.h"

#include "support/count.h"
#include "support/cursor.h"
#include "support/heap.h"
#include "support/json.h"
#include "support/map.h"
#include "support/name.h"
#include "support/rust_name.h"

TEST(map_keeps_every_key_as_it_grows) {
  Arena arena = {0};
  Map map = {0};
  for (uint64_t i = 0; i < 5000; i++)
    map_slot(&arena, &map, i << 32)->number = i + 1;
  for (uint64_t i = 0; i < 5000; i++)
    assert_int_equal(map_number(&map, i << 32), i + 1);
  assert_null(map_find(&map, 1));
  arena_free(&arena);
}

TEST(vectors_grow_side_by_side) {
  Arena arena = {0};
  Indexes up = {0}, down = {0};
  for (uint32_t i = 0; i < 10000; i++) {
    vec_push(&arena, &up, i);
    vec_insert(&arena, &down, 0, i);
  }
  for (uint32_t i = 0; i < 10000; i++)
    assert_int_equal(up.items[i], down.items[9999 - i]);
  arena_free(&arena);
}

TEST(heap_orders_by_key_then_tie_break) {
  Arena arena = {0};
  Heap heap = {0};
  for (uint32_t i = 0; i < 1000; i++)
    heap_push(&arena, &heap, (HeapEntry){random_below(20), random_below(20), i});
  for (uint64_t last = 0; heap.count;) {
    HeapEntry entry = heap_pop(&heap);
    assert_true(entry.key * 20 + entry.tie_break >= last);
    last = entry.key * 20 + entry.tie_break;
  }
  arena_free(&arena);
}

TEST(counts_saturate) {
  assert_int_equal(count_add(UINT64_MAX - 1, 5), UINT64_MAX);
  assert_int_equal(count_multiply(UINT64_MAX / 2, 3), UINT64_MAX);
  assert_int_equal(count_subtract(1, 2), 0);
  assert_int_equal(count_scale(UINT64_MAX, 2, 4), UINT64_MAX / 2);
  assert_int_equal(count_share(UINT64_MAX, 1), UINT64_MAX);
}

TEST(cursor_refuses_long_numbers_and_stays_failed) {
  Cursor largest = {.bytes = str_from("\xff\xff\xff\xff\xff\xff\xff\xff\xff\x01")};
  assert_int_equal(cursor_uleb(&largest), UINT64_MAX);
  assert_null(largest.problem);
  Cursor larger = {.bytes = str_from("\xff\xff\xff\xff\xff\xff\xff\xff\xff\x02")};
  cursor_uleb(&larger);
  assert_non_null(larger.problem);
  assert_int_equal(cursor_u64(&larger), 0);
  assert_int_equal(larger.position, 0);
}

TEST(names_have_llvms_guid_and_lose_only_clone_suffixes) {
  assert_int_equal(name_guid(str_from("main")), 15822663052811949562U);
  assert_true(str_is(name_canonical(str_from("f.__uniq.12.part.0.llvm.34")), "f.__uniq.12"));
  assert_true(str_is(name_canonical(str_from("f.resume")), "f.resume"));
}

static uint64_t rust_key(const char *format, const char *hash) {
  Arena arena = {0};
  Str rest = str_from(format), start = str_take_until(&rest, "#");
  uint64_t key = rust_name_key(
      str_from(arena_printf(&arena, "%.*s%s%.*s", STR_ARG(start), hash, STR_ARG(rest))));
  arena_free(&arena);
  return key;
}

/* Each has another part of the grammar before its crate's hash. */
TEST(rust_names_differ_in_all_but_their_hashes) {
  static const char *const NAMES[] = {
      "_RNCNvCs#_1a1f0",
      "_RNCNvCs#_1a1fs_0",
      "_RNvNCNvCs#_1a1f04call",
      "_RNvYmNtCs#_1a1Tu6f_5gaa",
      "_RINvC1a1fAhj4_SsTRL_eQbEPuOzECs#_1b",
      "_RINvC1a1fFG_UKCRL0_hEuFK5cdeclEuECs#_1b",
      "_RINvC1a1fDG_NtC1a1Tp4ItemmNtC1a1UEL_ECs#_1b",
      "_RINvC1a1fKln5_KpKRe61_KAm1_m2_EECs#_1b",
      "_RINvC1a1fKVNtC1a1SS1xb1_EKVNtC1a1UUECs#_1b",
      "_RINvC1a1fWmORm1_m2_Rm4_m5_EECs#_1b",
      "_ZN1a1f17h00000000000000#E",
  };
  for (size_t i = 0; i < COUNT_OF(NAMES); i++) {
    assert_true(rust_key(NAMES[i], "12"));
    assert_int_equal(rust_key(NAMES[i], "12"), rust_key(NAMES[i], "ab"));
    for (size_t other = 0; other < i; other++)
      assert_int_not_equal(rust_key(NAMES[i], "12"), rust_key(NAMES[other], "12"));
  }
  static const char *const OTHERS[] = {"_Read", "_RTC_init", "_RNvC1a9f", "_RNvB_1f", "_ZN1a1fEv"};
  for (size_t i = 0; i < COUNT_OF(OTHERS); i++)
    assert_false(rust_name_key(str_from(OTHERS[i])));
}

TEST(json_text_stays_text) {
  Arena arena = {0};
  Buffer out = {.arena = &arena};
  json_text(&(Json){.out = &out}, NULL, str_from("\"\\\n\xc3\xa9\xff"));
  assert_true(str_is(buffer_contents(&out), "\"\\u0022\\u005c\\u000a\xc3\xa9\\ufffd\""));
  arena_free(&arena);
}

int main(void) {
  const struct CMUnitTest tests[] = {
      cmocka_unit_test(map_keeps_every_key_as_it_grows),
      cmocka_unit_test(vectors_grow_side_by_side),
      cmocka_unit_test(heap_orders_by_key_then_tie_break),
      cmocka_unit_test(counts_saturate),
      cmocka_unit_test(cursor_refuses_long_numbers_and_stays_failed),
      cmocka_unit_test(names_have_llvms_guid_and_lose_only_clone_suffixes),
      cmocka_unit_test(rust_names_differ_in_all_but_their_hashes),
      cmocka_unit_test(json_text_stays_text),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}
