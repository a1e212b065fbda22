#include "profile/analysis/overlap.h"

#include "profile/analysis/copies.h"
#include "profile/analysis/pairs.h"
#include "support/best.h"

/* Shares are added as integers, so that no result depends on the order of a file's entries. */
typedef int64_t Share;
#define WHOLE ((Share)1 << 60)

/* A difference below this is rounding, and too small for any output to show. */
enum { ROUNDING = 1 << 28 };

typedef struct Side {
  const FunctionTotals *totals;
  double scale;  /* from samples to a Share */
  Blocks blocks; /* of the function at hand */
} Side;

typedef struct Comparison {
  Arena *arena;
  Overlap *overlap;
  Side sides[2];
  Share *common; /* context by context, for each Symbol.number of the first profile */
  Share distance, distance_by_function, changed[2];
  Best functions;
} Comparison;

static Share gap(double first, double second) {
  return (Share)(first > second ? first - second : second - first);
}

static double as_fraction(Share share) {
  return share <= 0 ? 0 : share >= WHOLE ? 1 : (double)share / (double)WHOLE;
}

/* A context that one profile lacks has nothing in common, and nor have those below it. */
static void compare_contexts(Comparison *comparison, NodePair nodes) {
  if (!nodes.side[0] || !nodes.side[1])
    return;
  Share common = 0;
  RecordPair block;
  for (PairWalk walk = {0}; next_records(nodes, &walk, &block);) {
    double first = (double)block.count[0] * comparison->sides[0].scale;
    double second = (double)block.count[1] * comparison->sides[1].scale;
    common += (Share)(first < second ? first : second);
  }
  comparison->common[nodes.side[0]->function->number] += common;
  pair_prefetch_children(nodes);
  NodePair children;
  for (PairWalk walk = {0}; next_children(nodes, &walk, &children);)
    compare_contexts(comparison, children);
}

static Share blocks_distance(const Blocks *first, double first_scale, const Blocks *second,
                             double second_scale) {
  Share distance = 0;
  for (uint32_t a = 0, b = 0; a < first->count || b < second->count;) {
    int order = b == second->count  ? -1
                : a == first->count ? 1
                                    : location_compare(first->items[a].at, second->items[b].at);
    double x = order <= 0 ? (double)first->items[a++].samples : 0;
    double y = order >= 0 ? (double)second->items[b++].samples : 0;
    distance += gap(x * first_scale, y * second_scale);
  }
  return distance;
}

/* Sets the side's blocks, and returns their samples. */
static Total load_blocks(Comparison *comparison, Side *side, const FunctionSamples *function) {
  side->blocks.count = 0;
  if (function)
    function_blocks(comparison->arena, side->totals, function, !comparison->overlap->same_layout,
                    &side->blocks);
  Total samples = 0;
  for (uint32_t i = 0; i < side->blocks.count; i++)
    samples += side->blocks.items[i].samples;
  return samples;
}

static int compare_differences(const void *a, const void *b) {
  const FunctionOverlap *x = a, *y = b;
  int order = ORDER(y->difference, x->difference);
  return order ? order : symbol_compare(x->function, y->function);
}

/* One of the two may be NULL. */
static void compare_function(Comparison *comparison, const FunctionSamples *const pair[2]) {
  Side *sides = comparison->sides;
  FunctionOverlap row = {.changed = pair[0] && pair[1] && pair[0]->checksum && pair[1]->checksum &&
                                    pair[0]->checksum != pair[1]->checksum};
  double samples[2];
  Share shares[2];
  for (int i = 0; i < 2; i++) {
    samples[i] = (double)load_blocks(comparison, &sides[i], pair[i]);
    shares[i] = (Share)(samples[i] * sides[i].scale);
    row.share[i] = as_fraction(shares[i]);
    comparison->changed[i] += row.changed ? shares[i] : 0;
    if (pair[i] && (!row.function || !row.function->name.length))
      row.function = pair[i]->function;
  }
  Share by_function = shares[0] + shares[1], by_context = by_function;
  if (row.changed) {
    comparison->overlap->changed_count++;
  } else if (pair[0] && samples[0] > 0 && samples[1] > 0) {
    by_context -= 2 * comparison->common[pair[0]->function->number];
    const Blocks *first = &sides[0].blocks, *second = &sides[1].blocks;
    by_function = blocks_distance(first, sides[0].scale, second, sides[1].scale);
    Share within =
        blocks_distance(first, (double)WHOLE / samples[0], second, (double)WHOLE / samples[1]);
    row.alike = as_fraction(WHOLE - within / 2);
  }
  Share distance = comparison->overlap->same_layout ? by_context : by_function;
  comparison->distance += distance;
  comparison->distance_by_function += by_function;
  /* Whatever one block gains another loses, so the distance counts each difference twice. It is
   * rounded, so that equal differences tie and go by name. */
  row.difference = as_fraction((distance + ROUNDING) / (2 * (Share)ROUNDING) * ROUNDING);
  if (distance > ROUNDING)
    best_offer(&comparison->functions, &row);
}

static const FunctionSamples *counterpart(const FunctionTotals *totals,
                                          const FunctionSamples *function) {
  const Symbol *symbol = map_pointer(&totals->profile->symbol_by_guid, function->function->guid);
  return symbol ? &totals->functions[symbol->number] : NULL;
}

static void compare_functions(Comparison *comparison) {
  const FunctionTotals *first = comparison->sides[0].totals, *second = comparison->sides[1].totals;
  for (uint32_t i = 0; i < first->profile->symbols.count; i++) {
    const FunctionSamples *function = &first->functions[i];
    compare_function(comparison,
                     (const FunctionSamples *[]){function, counterpart(second, function)});
  }
  for (uint32_t i = 0; i < second->profile->symbols.count; i++)
    if (!counterpart(first, &second->functions[i]))
      compare_function(comparison, (const FunctionSamples *[]){NULL, &second->functions[i]});
}

static void start_side(Comparison *comparison, Side *side, const FunctionTotals *totals) {
  uint32_t symbol_count = totals->profile->symbols.count;
  *side = (Side){.totals = totals};
  Total samples = totals->samples;
  if (!comparison->overlap->same_layout && totals->profile->kind.layout == LAYOUT_NESTED) {
    samples = 0; /* its inlined calls count too */
    for (uint32_t i = 0; i < symbol_count; i++)
      samples += load_blocks(comparison, side, &totals->functions[i]);
  }
  side->scale = (double)WHOLE / (double)samples;
}

static void compare(Arena *arena, Overlap *overlap, uint32_t limit) {
  Comparison comparison = {
      .arena = arena,
      .overlap = overlap,
      .functions = best_start(arena, sizeof(FunctionOverlap), compare_differences, limit),
  };
  for (int i = 0; i < 2; i++)
    start_side(&comparison, &comparison.sides[i], &overlap->totals[i]);
  const Profile *first = overlap->totals[0].profile, *second = overlap->totals[1].profile;
  comparison.common = NEW_ARRAY(arena, Share, first->symbols.count);
  NodePair roots;
  for (PairWalk walk = {0}; overlap->same_layout && next_roots(first, second, &walk, &roots);)
    compare_contexts(&comparison, roots);
  compare_functions(&comparison);

  overlap->alike = as_fraction(WHOLE - comparison.distance / 2);
  overlap->by_function = as_fraction(WHOLE - comparison.distance_by_function / 2);
  for (int i = 0; i < 2; i++)
    overlap->changed_share[i] = as_fraction(comparison.changed[i]);
  best_settle(&comparison.functions);
  overlap->functions.items = comparison.functions.items;
  overlap->functions.count = overlap->functions.capacity = comparison.functions.count;
}

bool profile_overlap(Arena *arena, Profile profiles[2], const char *const paths[2], uint32_t limit,
                     Overlap *overlap, Error *error) {
  Layout layout = profiles[0].kind.layout;
  *overlap = (Overlap){.has_llvm = layout == profiles[1].kind.layout};
  if (overlap->has_llvm)
    overlap->llvm = llvm_overlap(&profiles[0], &profiles[1]);
  for (int i = 0; i < 2; i++) {
    profile_remove_copies(&profiles[i]);
    overlap->totals[i] = function_totals_make(arena, &profiles[i]);
    if (!overlap->totals[i].samples)
      return fail(error, "%s: the profile has no samples, so there is nothing to compare",
                  paths[i]);
  }
  bool probes_first = profiles[0].kind.probes;
  if (probes_first != profiles[1].kind.probes)
    return fail(error,
                "%s is probe-based and %s is line-based, so their counts are of different things "
                "and cannot be compared",
                paths[!probes_first], paths[probes_first]);
  bool both_flat_or_neither = (overlap->totals[0].depth > 1) == (overlap->totals[1].depth > 1);
  overlap->same_layout = overlap->has_llvm && (layout == LAYOUT_CONTEXT || both_flat_or_neither);
  compare(arena, overlap, limit);
  return true;
}
