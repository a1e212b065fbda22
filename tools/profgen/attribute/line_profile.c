#include "tools/profgen/attribute/line_profile.h"

#include "profile/stale/coroutines.h"
#include "support/count.h"
#include "tools/profgen/binary/debug_info.h"
#include "tools/profgen/binary/instruction.h"

/* Where a range starts, or where it has just ended. */
typedef struct Boundary {
  uint64_t address, count;
  bool starts;
} Boundary;

typedef VEC(Boundary) Boundaries;

typedef struct Attributor {
  LineAttribution *attribution;
  Profile *profile;
  const Binaries *binaries;
  DebugInfo info;
  SourcePlace place;
  Node *node; /* the innermost frame of `place` */
  Location at;
  Map line_counts, copy_counts; /* in this binary */
} Attributor;

static bool locate(Attributor *attributor, const Function *function, uint64_t address) {
  if (!debug_info_locate(&attributor->info, function->start, address, &attributor->place))
    return false;
  Profile *profile = attributor->profile;
  for (uint32_t i = 0; i < attributor->place.frames.count; i++) {
    SourceFrame frame = attributor->place.frames.items[i];
    const Symbol *symbol = profile_symbol_named(profile, frame.function);
    attributor->node = i ? node_child(profile, attributor->node, attributor->at, symbol)
                         : profile_root(profile, symbol);
    attributor->node->sampled = true;
    attributor->node->inlined = i > 0;
    attributor->at = frame.at;
  }
  return true;
}

/* A copy of a line is several instructions, and ran as often as the most frequent of them. Returns
 * the sum of the line's copies so far. */
static uint64_t count_copy(Attributor *attributor, uint64_t runs) {
  Arena *arena = &attributor->info.arena;
  Location at = attributor->at;
  uint64_t line = key_extend(key_of(attributor->node), (uint64_t)at.id << 32 | at.discriminator);
  uint64_t *most =
      &map_slot(arena, &attributor->copy_counts, key_extend(line, attributor->place.copy_id))
           ->number;
  uint64_t *sum = &map_slot(arena, &attributor->line_counts, line)->number;
  *sum = count_add(*sum, count_subtract(runs, *most));
  *most = count_max(*most, runs);
  return *sum;
}

/* A total counts all instructions, as a measure of time. */
static void count_instruction(Attributor *attributor, uint64_t count) {
  Record *record = node_record(&attributor->profile->arena, attributor->node, attributor->at);
  if (!count)
    return;
  record->count = count_max(
      record->count, count_copy(attributor, count_multiply(count, attributor->place.copies)));
  for (Node *node = attributor->node; node; node = node->parent)
    node->total = count_add(node->total, count);
}

/* A program may hold libraries from other compilers. That of most samples is taken for its own. */
static void count_for_compiler(Attributor *attributor, uint64_t count) {
  unsigned major = attributor->place.gcc_major, version = major ? gcov_version_of_gcc(major) : 0;
  uint64_t *counts = attributor->attribution->counts_by_gcov_version;
  counts[version] = count_add(counts[version], count);
  if (counts[version] > counts[attributor->profile->kind.gcov_version])
    attributor->profile->kind.gcov_version = (uint8_t)version;
}

/* Takes the function's boundaries off the front of `rest`. All its lines get a count, if only 0. */
static void count_function(Attributor *attributor, const Binary *binary, const Function *function,
                           Boundaries *rest) {
  uint64_t running = 0, located = 0, all = 0;
  for (uint64_t address = function->start; address < function->end;
       address += instruction_at(binary, address).length) {
    for (; rest->count && rest->items->address <= address; rest->items++, rest->count--)
      running += rest->items->starts ? rest->items->count : 0 - rest->items->count;
    all = count_add(all, running);
    if (locate(attributor, function, address)) {
      count_instruction(attributor, running);
      count_for_compiler(attributor, running);
      located++;
    }
  }
  while (rest->count && rest->items->address <= function->end &&
         (!rest->items->starts || rest->items->address < function->end)) {
    rest->items++;
    rest->count--;
  }
  uint64_t *tally =
      located ? &attributor->attribution->located : &attributor->attribution->unlocated;
  *tally = count_add(*tally, all);
}

static const Symbol *function_symbol(Attributor *attributor, Place entry, const Binary *binary) {
  bool described = entry.binary == binary && debug_info_locate(&attributor->info, entry.address,
                                                               entry.address, &attributor->place);
  return profile_symbol_named(attributor->profile, described
                                                       ? attributor->place.frames.items[0].function
                                                       : name_canonical(entry.function->name));
}

static void count_call(Attributor *attributor, Place from, const Step *step) {
  Place to = place_of(attributor->binaries, step->target);
  if (!from.function || !to.function || to.function->start != to.address ||
      binary_whole_of(to.binary, to.function) != to.function ||
      (to.function == binary_whole_of(from.binary, from.function) &&
       instruction_at(from.binary, from.address).flow != FLOW_CALL))
    return;
  Profile *profile = attributor->profile;
  const Symbol *callee = function_symbol(attributor, to, from.binary);
  bool located = locate(attributor, from.function, from.address);
  /* f.part.0 counts as f, which is not entered a second time by going on there. */
  if (located && !attributor->node->parent && attributor->node->function == callee &&
      str_contains(to.function->name, ".part."))
    return;
  Node *root = profile_find_root(profile, callee->guid);
  if (root)
    root->head = count_add(root->head, step->count);
  if (located) {
    CallTarget *target = record_target(
        &profile->arena, node_record(&profile->arena, attributor->node, attributor->at), callee);
    target->count = count_add(target->count, step->count);
  }
}

static int compare_boundaries(const void *a, const void *b) {
  const Boundary *x = a, *y = b;
  return x->address != y->address ? ORDER(x->address, y->address) : ORDER(x->starts, y->starts);
}

static void count_ranges(Attributor *attributor, uint32_t number, const Steps *steps, bool points) {
  Arena *arena = &attributor->info.arena;
  Boundaries boundaries = {0};
  for (uint32_t i = 0; i < steps->steps.count; i++) {
    const Step *step = &steps->steps.items[i];
    Place first = place_of(attributor->binaries, step->start),
          last = place_of(attributor->binaries, step->end);
    if (address_binary(step->end) != number || (step->kind == STEP_POINT) != points ||
        !first.function || first.function != last.function || first.address > last.address)
      continue;
    vec_push(arena, &boundaries, (Boundary){first.address, step->count, true});
    vec_push(arena, &boundaries, (Boundary){last.address + 1, step->count, false});
  }
  vec_sort(&boundaries, compare_boundaries);
  const Binary *binary = binaries_get(attributor->binaries, number);
  while (boundaries.count)
    count_function(attributor, binary, binary_function_at(binary, boundaries.items->address),
                   &boundaries);
}

static const char *advice_for(const DebugInfo *info) {
  if (info->has_lost_probes)
    return "it was built with probes=none, or has lost its .pseudo_probe section; record a build "
           "that keeps its probes";
  if (info->lacks_split_units)
    return "the .dwo files of split DWARF must be where they were compiled, apart from the objects "
           "and not compressed by zstd";
  return "build with -g or -fdebug-info-for-profiling, or with the plugin";
}

bool line_profile_attribute(LineAttribution *attribution, const Binaries *binaries, uint32_t number,
                            const Steps *steps, bool points, Error *error) {
  Attributor attributor = {
      .attribution = attribution, .profile = &attribution->profile, .binaries = binaries};
  uint64_t unlocated_before = attribution->unlocated;
  bool opened = debug_info_open(&attributor.info, binaries_get(binaries, number), error);
  if (opened)
    count_ranges(&attributor, number, steps, points);
  for (uint32_t i = 0; opened && i < steps->steps.count; i++) {
    const Step *step = &steps->steps.items[i];
    if (step->kind == STEP_BRANCH && address_binary(step->end) == number)
      count_call(&attributor, place_of(binaries, step->end), step);
  }
  if (attribution->unlocated - unlocated_before > attribution->most_unlocated) {
    attribution->most_unlocated = attribution->unlocated - unlocated_before;
    attribution->path = attributor.info.binary->path;
    attribution->advice = advice_for(&attributor.info);
  }
  debug_info_close(&attributor.info);
  coroutine_join_parts(&attribution->profile);
  return opened;
}
