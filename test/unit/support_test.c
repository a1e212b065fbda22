#include "test/unit/unit.h"

#include "support/count.h"
#include "support/cursor.h"
#include "support/heap.h"
#include "support/json.h"
#include "support/map.h"
#include "support/name.h"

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
      cmocka_unit_test(json_text_stays_text),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}
