#include "tools/afdo/report/advice.h"

#include "inliner/policy.h"
#include "support/count.h"
#include "support/text.h"

#include <inttypes.h>

/* What LLVM's inline cost charges for an instruction, and the instructions of a guard. */
enum { INSTRUCTION_COST = 5, GUARD_SIZE = 8 };

static const char *const FIXED_REMEDIES[REASON_COUNT + 1] = {
    [REASON_STOPPED] = "raise stop-after, or leave it out",
    [REASON_LONG_RUNNING] = "none is needed; to inline it all the same, set hot-inline-threshold",
    [REASON_STACK_FRAME] = "raise inline-frame-limit, if the program has stack to spare",
    [REASON_RECURSIVE] = "no option changes this; a loop in place of the recursion would",
    [REASON_CYCLE] = "no option changes this; LLVM's regular inliner may still inline it",
    [REASON_STALE] = "record the profile again",
    [REASON_NO_CONTEXT] =
        "it is left to LLVM's regular inliner; use an untrimmed profile from 'afdo record'",
    [REASON_NOT_PREINLINED] = "use a profile that is not pre-inlined, as from 'afdo record'",
    [REASON_COLD_TARGET] = "no option changes this; if it matters, record a run that calls it more",
    [REASON_MINOR_TARGET] = "no option changes this; the source can test for the target itself",
    [REASON_TOO_MANY_TARGETS] = "no option changes this; the source can test for the target itself",
    [REASON_SIGNATURE] = "give the function the type of the pointer that it is called through",
    [REASON_CALLING_CONVENTION] = "give the function and the pointer one calling convention",
    [REASON_CPU_FEATURES] = "give the caller the target's -march or target attribute",
    [REASON_NOT_PROMOTABLE] = "no option changes this; only the source can",
    [REASON_DISPATCH] = "no option changes this; the source can test for the target itself",
    [REASON_COUNT] = "a later afdo wrote this record; use its report",
};

const char *advice_verb(const Decision *decision) {
  if (decision->is_promotion)
    return decision->done ? "promoted" : "not promoted";
  return decision->done ? "inlined" : "not inlined";
}

static const Function *callee_of(const Adviser *adviser, const Decision *decision) {
  return map_pointer(&adviser->build->function_by_guid, decision->callee->function->guid);
}

static void add_option(Adviser *adviser, Advice *advice, const char *name, uint64_t value) {
  vec_push(adviser->arena, &advice->options,
           arena_printf(adviser->arena, "%s=%" PRIu64, name, value));
}

/* The callee's own visit has inlined much the same calls below it as its caller would. */
static uint64_t growth_by(const Adviser *adviser, const Decision *decision) {
  const Function *callee = callee_of(adviser, decision);
  uint64_t size = decision->cost > 0 ? (uint64_t)decision->cost / INSTRUCTION_COST : 0;
  size = count_max(size, callee ? function_last(callee)->size_after : 0);
  return count_add(size, decision->is_promotion ? GUARD_SIZE : 0);
}

/* More room goes first to the hotter calls that were refused for want of it. For the first of them
 * the result is exact. */
static uint64_t size_when_reached(Adviser *adviser, const Decision *decision) {
  const Visit *visit = decision->visit;
  uint64_t *sizes = map_pointer(&adviser->rooms, key_of(visit));
  if (!sizes) {
    sizes = NEW_ARRAY(adviser->arena, uint64_t, visit->decisions.count);
    map_slot(adviser->arena, &adviser->rooms, key_of(visit))->pointer = sizes;
    uint64_t growth = 0;
    for (uint32_t i = 0; i < visit->decisions.count; i++) {
      const Decision *earlier = &visit->decisions.items[i];
      sizes[i] = count_add(earlier->size, growth);
      if (earlier->reason == REASON_OVER_BUDGET)
        growth = count_add(growth, growth_by(adviser, earlier));
    }
  }
  return sizes[decision - visit->decisions.items];
}

/* The cap is the size times the growth limit, clamped. Raise whichever of the three bind. */
static void raise_budget(Adviser *adviser, const Decision *decision, Advice *advice) {
  const Visit *visit = decision->visit;
  Limits limits = visit->module->limits;
  uint64_t needed =
      count_add(size_when_reached(adviser, decision), decision->is_promotion ? GUARD_SIZE : 1);
  uint64_t by_growth = count_multiply(visit->size_before, limits.growth);
  if (count_max(by_growth, limits.min) < needed) {
    if (by_growth > limits.min)
      add_option(adviser, advice, "inline-growth-limit", (needed - 1) / visit->size_before + 1);
    else
      add_option(adviser, advice, "inline-limit-min", needed);
  }
  if (limits.max < needed) /* where it is unknown, do not lower the default */
    add_option(adviser, advice, "inline-limit-max",
               limits.known ? needed : count_max(needed, DEFAULT_LIMIT_MAX));
}

/* A barely hot call gets only part of the default threshold, but all of one that is set. */
static void raise_threshold(Adviser *adviser, const Decision *decision, Advice *advice) {
  const Module *module = decision->visit->module;
  bool is_hot = decision->count >= module->hot_count ||
                (module->limits.known && decision->threshold != module->limits.cold_threshold);
  int64_t value = decision->cost < 0 ? 0 : decision->cost + 1;
  int64_t present = module->limits.known ? module->limits.hot_threshold : DEFAULT_HOT_THRESHOLD;
  if (is_hot && value < present)
    value = present;
  add_option(adviser, advice, is_hot ? "hot-inline-threshold" : "cold-inline-threshold",
             (uint64_t)value);
  if (decision->size >= decision->visit->budget)
    raise_budget(adviser, decision, advice);
}

static const char *name_options(Arena *arena, const Advice *advice) {
  const char *text = "";
  for (uint32_t i = 0; i < advice->options.count; i++)
    text = arena_printf(arena, "%s%s%s", text, i ? " and " : "set ", advice->options.items[i]);
  return text;
}

static const char *callee_and_place(Adviser *adviser, const Decision *decision) {
  const Function *callee = callee_of(adviser, decision);
  const char *name = names_label(adviser->names, decision->callee->function);
  if (!callee || !function_origin(callee)->place.line)
    return arena_printf(adviser->arena, "'%s'", name);
  return arena_printf(adviser->arena, "'%s' (%s)", name,
                      place_label(adviser->arena, function_origin(callee)->place));
}

/* By the words of LLVM's inline cost. */
static const char *remove_obstacle(Adviser *adviser, const Decision *decision) {
  static const struct {
    const char *words, *remedy;
  } OBSTACLES[] = {
      {"noinline call site", "remove the noinline attribute from this call of"},
      {"noinline", "remove the noinline attribute, or -fno-inline or -O0, from"},
      {"optnone", "remove optnone, or -O0, from the caller of"},
      {"interposable",
       "compile with -fno-semantic-interposition, and remove any weak attribute from"},
      {"conflicting attributes", "give the caller the target and sanitizer settings of"},
      {"debug information", "add -gline-tables-only to the file of, and remove any nodebug from,"},
  };
  const char *remedy = "no option changes this; change the source of";
  for (size_t i = COUNT_OF(OBSTACLES); i--;)
    if (str_contains(decision->detail, OBSTACLES[i].words))
      remedy = OBSTACLES[i].remedy;
  return arena_printf(adviser->arena, "%s %s", remedy, callee_and_place(adviser, decision));
}

static const char *bring_definition(Adviser *adviser, const Decision *decision) {
  Arena *arena = adviser->arena;
  const Function *callee = callee_of(adviser, decision);
  const Module *here = decision->visit->module;
  if (!callee)
    return "no record has the callee: it is in a library, or its file needs the plugin, the "
           "profile and -flto=thin";
  const Module *there = function_origin(callee)->module;
  const char *source = text_printable(arena, there->source);
  const Decision *obstacle =
      map_pointer(&adviser->build->obstacle_by_callee, decision->callee->function->guid);
  if (here->stage == STAGE_COMPILE || there->stage == STAGE_COMPILE)
    return arena_printf(arena,
                        "it is in %s; compile both files and link with LTO (-flto=thin: 'afdo "
                        "flags --thinlto'), or define it in a header%s",
                        source, obstacle ? "; it is also noinline" : "");
  if (obstacle)
    return remove_obstacle(adviser, obstacle);
  if (decision->count < here->hot_count && here->stage != STAGE_FULL_LINK)
    return arena_printf(arena, "it is in %s, and only hot callees are imported; use -flto=full",
                        source);
  if (!stage_is_link(here->stage))
    return arena_printf(arena, "it is in %s; link with -Wl,--load-pass-plugin=afdo.so", source);
  return arena_printf(arena,
                      "the link did not bring it from %s; remove any noinline or weak attribute "
                      "from %s, and link both files into one binary with one kind of LTO",
                      source, callee_and_place(adviser, decision));
}

static bool is_unlinked(const Build *build, const Module *module) {
  for (uint32_t i = 0; i < build->history.unlinked.count; i++)
    if (build->history.unlinked.items[i] == module)
      return true;
  return false;
}

static const char *find_remedy(Adviser *adviser, const Decision *decision, Advice *advice) {
  switch (decision->reason) {
  case REASON_TOO_COSTLY:
    raise_threshold(adviser, decision, advice);
    return name_options(adviser->arena, advice);
  case REASON_OVER_BUDGET:
    raise_budget(adviser, decision, advice);
    return arena_printf(adviser->arena, "%s%s", name_options(adviser->arena, advice),
                        size_when_reached(adviser, decision) > decision->size
                            ? " (an estimate, as hotter calls take their room first)"
                            : "");
  case REASON_NOT_REPLAYED:
    vec_push(adviser->arena, &advice->options, "inliner=priority");
    return name_options(adviser->arena, advice);
  case REASON_NOT_INLINABLE:
    return remove_obstacle(adviser, decision);
  case REASON_AWAITS_IMPORT:
  case REASON_AWAITS_LINK:
  case REASON_NO_DEFINITION:
    if (stage_is_prelink(decision->visit->module->stage) &&
        !is_unlinked(adviser->build, decision->visit->module))
      return "the link did not meet this call again: it was optimised away, or lost its context";
    return decision->reason == REASON_AWAITS_LINK ? "link with -Wl,--load-pass-plugin=afdo.so"
                                                  : bring_definition(adviser, decision);
  default:
    return FIXED_REMEDIES[decision->reason] ? FIXED_REMEDIES[decision->reason] : "";
  }
}

static const char *explain(Arena *arena, const Decision *decision) {
  const char *text = decision->reason < REASON_COUNT ? reason_text(decision->reason)
                                                     : text_printable(arena, decision->code);
  if (decision->detail.length)
    return arena_printf(arena, "%s (%s)", text, text_printable(arena, decision->detail));
  if (decision->reason == REASON_TOO_COSTLY)
    return arena_printf(arena, "%s (cost %" PRId64 ", threshold %" PRId64 ")", text, decision->cost,
                        decision->threshold);
  if (decision->reason == REASON_OVER_BUDGET)
    return arena_printf(arena, "%s (size %" PRIu64 ", budget %" PRIu64 ")", text, decision->size,
                        decision->visit->budget);
  return text;
}

Advice advice_for(Adviser *adviser, const Outcome *outcome) {
  Advice advice = {.why = explain(adviser->arena, outcome->decision), .remedy = ""};
  if (!outcome->decision->done)
    advice.remedy = find_remedy(adviser, outcome->decision, &advice);
  return advice;
}
