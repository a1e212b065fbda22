#include "tools/afdo/accuracy/block_overlap.h"

#include "support/count.h"
#include "support/name.h"

/* Below this, a difference is the arithmetic's own. */
static const double NEGLIGIBLE = 1e-12;

static uint64_t probe_key(const CountedFunction *function, uint32_t probe) {
  return (uint64_t)function->number << 32 | probe;
}

/* The copies of a probe add up. */
static Map counts_by_probe(Arena *arena, const ModuleCounts *module) {
  Map counts = {0};
  for (uint32_t i = 0; i < module->count; i++) {
    const CountedFunction *function = &module->items[i];
    for (uint32_t b = 0; b < function->blocks.count; b++) {
      const CountedBlock *block = &function->blocks.items[b];
      for (uint32_t p = 0; p < block->probes.count; p++) {
        MapValue *sum = map_slot(arena, &counts, probe_key(function, block->probes.items[p]));
        sum->number = count_add(sum->number, block->count);
      }
    }
  }
  return counts;
}

static bool knows_more(const PairedFunction *copy, const PairedFunction *other) {
  if (copy->has_truth != other->has_truth)
    return copy->has_truth;
  if (copy->total[SIDE_TRUE] != other->total[SIDE_TRUE])
    return copy->total[SIDE_TRUE] > other->total[SIDE_TRUE];
  return copy->total[SIDE_INFERRED] > 0 && other->total[SIDE_INFERRED] == 0;
}

/* A static function has copies if its file is compiled twice, and they have one unique name. So
 * have the functions of two files with one path, but those have true counts of their own. */
static MapValue *place_of(Pairing *pairing, const PairedFunction *function, bool local) {
  if (local && !name_is_uniqued(function->symbol.name))
    return NULL;
  for (uint64_t key = function->symbol.guid;; key = key_extend(key, 1)) {
    MapValue *place = map_slot(pairing->arena, &pairing->shared, key);
    if (!place->number || !local || !function->has_truth)
      return place;
    const PairedFunction *kept = &pairing->functions.items[place->number - 1];
    if (!kept->has_truth || kept->total[SIDE_TRUE] == function->total[SIDE_TRUE])
      return place;
  }
}

/* Every module that uses an inline function has a copy, and each is given all the counts. A copy
 * that the linker dropped may have another CFG, and so none. */
static void keep(Pairing *pairing, PairedFunction function, bool local) {
  MapValue *place = place_of(pairing, &function, local);
  if (place && place->number) {
    PairedFunction *kept = &pairing->functions.items[place->number - 1];
    function.symbol.number = kept->symbol.number;
    if (knows_more(&function, kept))
      *kept = function;
    return;
  }
  function.symbol.number = pairing->functions.count;
  vec_push(pairing->arena, &pairing->functions, function);
  if (place)
    place->number = pairing->functions.count;
}

void pairing_add(Pairing *pairing, const ModuleCounts *truth, const ModuleCounts *inferred) {
  Arena scratch = {0};
  const Map counts[] = {counts_by_probe(&scratch, truth), counts_by_probe(&scratch, inferred)};
  Map seen = {0};
  for (uint32_t i = 0; i < truth->count; i++) {
    const CountedFunction *from = &truth->items[i];
    PairedFunction function = {
        .symbol = {.guid = name_guid(from->symbol), .name = str_copy(pairing->arena, from->symbol)},
        .file = str_copy(pairing->arena, from->file),
        .has_truth = from->counted,
    };
    for (uint32_t b = 0; b < from->blocks.count; b++) {
      PairedBlock block = {.probe = from->blocks.items[b].probes.items[0],
                           .line = from->blocks.items[b].line};
      uint64_t key = probe_key(from, block.probe);
      if (map_slot(&scratch, &seen, key)->number++)
        continue;
      for (Side side = SIDE_TRUE; side < SIDE_COUNT; side++) {
        block.count[side] = map_number(&counts[side], key);
        function.total[side] += (double)block.count[side];
      }
      vec_push(pairing->arena, &function.blocks, block);
    }
    if (function.total[SIDE_TRUE] > 0 || function.total[SIDE_INFERRED] > 0)
      keep(pairing, function, from->local);
  }
  arena_free(&scratch);
}

static double share(double part, double whole) {
  return whole > 0 ? part / whole : 0;
}

static double smaller(const double shares[SIDE_COUNT]) {
  return shares[SIDE_TRUE] < shares[SIDE_INFERRED] ? shares[SIDE_TRUE] : shares[SIDE_INFERRED];
}

static void add_up(const Pairing *pairing, BlockOverlap *overlap) {
  double unmatched = 0;
  for (uint32_t i = 0; i < pairing->functions.count; i++) {
    const PairedFunction *function = &pairing->functions.items[i];
    const PairedFunction *hottest = overlap->hottest_unmatched;
    if (function->has_truth) {
      overlap->function_count++;
      overlap->block_count += function->blocks.count;
      for (Side side = SIDE_TRUE; side < SIDE_COUNT; side++)
        overlap->total[side] += function->total[side];
    } else {
      overlap->unmatched_count++;
      unmatched += function->total[SIDE_INFERRED];
      if (!hottest || function->total[SIDE_INFERRED] > hottest->total[SIDE_INFERRED])
        overlap->hottest_unmatched = function;
    }
  }
  overlap->unmatched_share = share(unmatched, unmatched + overlap->total[SIDE_INFERRED]);
}

static void compare_function(Arena *arena, const PairedFunction *function, BlockOverlap *overlap) {
  FunctionRow summary = {.function = function};
  for (uint32_t b = 0; b < function->blocks.count; b++) {
    BlockRow row = {.function = function, .block = &function->blocks.items[b]};
    double within[SIDE_COUNT];
    for (Side side = SIDE_TRUE; side < SIDE_COUNT; side++) {
      within[side] = share((double)row.block->count[side], function->total[side]);
      row.share[side] = share((double)row.block->count[side], overlap->total[side]);
    }
    summary.within += smaller(within);
    overlap->whole_program += smaller(row.share);
    row.difference = row.share[SIDE_TRUE] + row.share[SIDE_INFERRED] - 2 * smaller(row.share);
    if (row.difference > NEGLIGIBLE)
      vec_push(arena, &overlap->blocks, row);
  }
  for (Side side = SIDE_TRUE; side < SIDE_COUNT; side++) {
    summary.share[side] = share(function->total[side], overlap->total[side]);
    overlap->by_function[side] += summary.share[side] * summary.within;
  }
  summary.loss = summary.share[SIDE_TRUE] * (1 - summary.within);
  if (summary.loss > NEGLIGIBLE)
    vec_push(arena, &overlap->functions, summary);
}

static int compare_block_rows(const void *first, const void *second) {
  const BlockRow *a = first, *b = second;
  if (a->difference != b->difference)
    return ORDER(b->difference, a->difference);
  if (a->function != b->function)
    return ORDER(a->function->symbol.number, b->function->symbol.number);
  return ORDER(a->block->probe, b->block->probe);
}

static int compare_function_rows(const void *first, const void *second) {
  const FunctionRow *a = first, *b = second;
  if (a->loss != b->loss)
    return ORDER(b->loss, a->loss);
  return ORDER(a->function->symbol.number, b->function->symbol.number);
}

BlockOverlap block_overlap(const Pairing *pairing, uint32_t limit) {
  BlockOverlap overlap = {0};
  add_up(pairing, &overlap);
  for (uint32_t i = 0; i < pairing->functions.count; i++)
    if (pairing->functions.items[i].has_truth)
      compare_function(pairing->arena, &pairing->functions.items[i], &overlap);
  vec_sort(&overlap.blocks, compare_block_rows);
  vec_sort(&overlap.functions, compare_function_rows);
  overlap.blocks.count = (uint32_t)count_min(overlap.blocks.count, limit);
  overlap.functions.count = (uint32_t)count_min(overlap.functions.count, limit);
  return overlap;
}
