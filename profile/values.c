#include "profile/values.h"

#include "support/count.h"

enum { KIND_LETTERS = 4 };

ValueKindName value_kind_name(ValueKind kind) {
  return (ValueKindName){{(char)(kind >> 24), (char)(kind >> 16), (char)(kind >> 8), (char)kind}};
}

ValueKind value_kind_named(Str name) {
  ValueKind kind = 0;
  for (size_t i = 0; i < name.length; i++) {
    if (name.data[i] < 'a' || name.data[i] > 'z')
      return 0;
    kind = kind << 8 | (uint8_t)name.data[i];
  }
  return name.length == KIND_LETTERS ? kind : 0;
}

typedef int Comparer(const ValueCount *a, const ValueCount *b);

static int compare_kinds(const ValueCount *a, const ValueCount *b) {
  return ORDER(a->kind, b->kind);
}

static int compare_sites(const ValueCount *a, const ValueCount *b) {
  return a->kind != b->kind ? compare_kinds(a, b) : location_compare(a->at, b->at);
}

static int compare_entries(const ValueCount *a, const ValueCount *b) {
  int order = compare_sites(a, b);
  if (order)
    return order;
  return a->kind == VALUE_VTABLE ? ORDER(a->vtable->guid, b->vtable->guid)
                                 : ORDER(a->value, b->value);
}

int compare_values(const void *a, const void *b) {
  return compare_entries(a, b);
}

/* The number of items whose order against `key` is below `limit`. */
static uint32_t count_below(ValueSpan values, const ValueCount *key, Comparer *compare, int limit) {
  uint32_t low = 0;
  for (uint32_t high = values.count; low < high;) {
    uint32_t middle = low + (high - low) / 2;
    if (compare(&values.items[middle], key) < limit)
      low = middle + 1;
    else
      high = middle;
  }
  return low;
}

static ValueSpan equal_range(ValueSpan values, const ValueCount *key, Comparer *compare) {
  uint32_t first = count_below(values, key, compare, 0), end = count_below(values, key, compare, 1);
  return first < end ? (ValueSpan){values.items + first, end - first} : (ValueSpan){0};
}

ValueSpan node_values(const Node *node) {
  return node->values ? (ValueSpan){node->values->items, node->values->count} : (ValueSpan){0};
}

ValueSpan node_values_of_kind(const Node *node, ValueKind kind) {
  return equal_range(node_values(node), &(ValueCount){.kind = kind}, compare_kinds);
}

ValueSpan node_value_site(const Node *node, ValueKind kind, Location at) {
  return equal_range(node_values(node), &(ValueCount){.kind = kind, .at = at}, compare_sites);
}

static ValueSpan take_first(ValueSpan *rest, Comparer *compare) {
  ValueSpan first = {rest->items, 0};
  for (; rest->count && compare(first.items, rest->items) == 0; first.count++)
    *rest = (ValueSpan){rest->items + 1, rest->count - 1};
  return first;
}

ValueSpan values_take_site(ValueSpan *rest) {
  return take_first(rest, compare_sites);
}

ValueSpan values_take_kind(ValueSpan *rest) {
  return take_first(rest, compare_kinds);
}

uint64_t values_total(ValueSpan values) {
  uint64_t total = 0;
  for (uint32_t i = 0; i < values.count; i++)
    total = count_add(total, values.items[i].count);
  return total;
}

uint64_t values_count_of(ValueSpan site, uint64_t value) {
  for (uint32_t i = 0; i < site.count; i++)
    if (site.items[i].value == value)
      return site.items[i].count;
  return 0;
}

void node_add_value(Arena *arena, Node *node, ValueCount seen) {
  if (!node->values)
    node->values = NEW(arena, ValueCounts);
  ValueCounts *values = node->values;
  uint32_t index = count_below(node_values(node), &seen, compare_entries, 0);
  if (index < values->count && compare_entries(&values->items[index], &seen) == 0)
    values->items[index].count = count_add(values->items[index].count, seen.count);
  else
    vec_insert(arena, values, index, seen);
}
