#include "tools/afdo/report/advice.h"

#include "support/text.h"

#include <inttypes.h>

#define ONLY_THE_SOURCE "no option changes this; the source can test for the target itself"

static const struct {
  const char *remedy;
  bool is_fixable;
} FIXED[REASON_COUNT + 1] = {
    [REASON_STOPPED] = {"raise stop-after, or leave it out", true},
    [REASON_STALE] = {"record the profile again", true},
    [REASON_NOT_PREINLINED] = {"use a profile that is not pre-inlined, as from 'afdo record'",
                               true},
    [REASON_SIGNATURE] = {"give the function the type of the pointer that it is called through",
                          true},
    [REASON_CALLING_CONVENTION] = {"give the function and the pointer one calling convention",
                                   true},
    [REASON_CPU_FEATURES] = {"give the caller the target's -march or target attribute", true},
    [REASON_LONG_RUNNING] = {"none is needed; to inline it all the same, set hot-inline-threshold",
                             false},
    [REASON_RECURSIVE] = {"no option changes this; a loop in place of the recursion would", false},
    [REASON_CYCLE] = {"no option changes this; LLVM's regular inliner may still inline it", false},
    [REASON_COLD_TARGET] =
        {"no option changes this; if it matters, record a run that calls it more", false},
    [REASON_MINOR_TARGET] = {ONLY_THE_SOURCE, false},
    [REASON_TOO_MANY_TARGETS] = {ONLY_THE_SOURCE, false},
    [REASON_DISPATCH] = {ONLY_THE_SOURCE, false},
    [REASON_NOT_PROMOTABLE] = {"no option changes this; only the source can", false},
    [REASON_COUNT] = {"a later afdo wrote this record; use its report", false},
};

const char *advice_verb(const Decision *decision) {
  if (decision->is_promotion)
    return decision->done ? "promoted" : "not promoted";
  return decision->done ? "inlined" : "not inlined";
}

static void add_setting(Adviser *adviser, Advice *advice, SettingId id) {
  vec_push(adviser->arena, &advice->settings, (Setting){id, 0});
  advice->is_fixable = true;
}

static const char *callee_and_place(Adviser *adviser, const Decision *decision) {
  const Function *callee = build_callee(adviser->build, decision);
  const char *name = names_label(adviser->names, decision->callee->function);
  if (!callee || !function_origin(callee)->place.line)
    return arena_printf(adviser->arena, "'%s'", name);
  return arena_printf(adviser->arena, "'%s' (%s)", name,
                      place_label(adviser->arena, function_origin(callee)->place));
}

/* By the words of LLVM's inline cost. */
static const char *remove_obstacle(Adviser *adviser, const Decision *decision, Str obstacle,
                                   Advice *advice) {
  static const struct {
    const char *words, *remedy;
  } OBSTACLES[] = {
      {"noinline call site", "remove the noinline attribute from this call of"},
      {"noinline", "remove the noinline attribute, or -fno-inline or -O0, from"},
      {"optnone", "remove optnone, or -O0, from the caller of"},
      {"interposable", "remove any weak attribute, or -fsemantic-interposition, from"},
      {"conflicting attributes", "give the caller the target and sanitizer settings of"},
      {"debug information", "add -gline-tables-only to the file of, and remove any nodebug from,"},
  };
  const char *remedy = "no option changes this; change the source of";
  for (size_t i = COUNT_OF(OBSTACLES); i--;)
    if (str_contains(obstacle, OBSTACLES[i].words)) {
      remedy = OBSTACLES[i].remedy;
      advice->is_fixable = true;
    }
  return arena_printf(adviser->arena, "%s %s", remedy, callee_and_place(adviser, decision));
}

static bool is_unlinked(const Build *build, const Module *module) {
  for (uint32_t i = 0; i < build->history.unlinked.count; i++)
    if (build->history.unlinked.items[i] == module)
      return true;
  return false;
}

/* Where other files have link records, this one may be unused, or come from the ThinLTO cache. */
static const char *link_with_plugin(Adviser *adviser, Advice *advice) {
  const History *history = &adviser->build->history;
  if (history->earlier_links ||
      !(history->by_stage[STAGE_THIN_BACKEND] + history->by_stage[STAGE_FULL_LINK]))
    add_setting(adviser, advice, SETTING_PLUGIN_AT_LINK);
  return "link with -Wl,--load-pass-plugin=afdo.so";
}

static const char *import_at_link(Adviser *adviser, const Decision *decision, const char *source,
                                  Advice *advice) {
  Arena *arena = adviser->arena;
  if (decision->visit->module->stage == STAGE_THIN_BACKEND &&
      !map_find(&adviser->build->imports, decision->callee->function->guid))
    return arena_printf(arena, "no option changes this; it is in %s, and no compile asked for it",
                        source);
  advice->is_fixable = true;
  return arena_printf(arena,
                      "the link did not bring it from %s; remove any noinline or weak attribute "
                      "from %s, and link both files into one binary with one kind of LTO",
                      source, callee_and_place(adviser, decision));
}

static const char *bring_definition(Adviser *adviser, const Decision *decision, Advice *advice) {
  Arena *arena = adviser->arena;
  const Function *callee = build_callee(adviser->build, decision);
  if (!callee)
    return "no option changes this; no record has the callee, so it is probably a library's";
  const Module *here = decision->visit->module, *there = function_origin(callee)->module;
  const char *source = text_printable(arena, there->source);
  bool is_noinline = map_find(&adviser->build->noinline, decision->callee->function->guid) &&
                     !decision->is_promotion;
  if (headroom_would_cost_too_much(adviser->build, decision))
    return arena_printf(arena, "none is needed: it is in %s, and too large to inline", source);
  if (here->stage == STAGE_COMPILE || there->stage == STAGE_COMPILE) {
    if (!is_noinline)
      add_setting(adviser, advice, SETTING_THIN_LTO);
    advice->is_fixable = true;
    return arena_printf(arena,
                        "it is in %s; compile both files and link with LTO (-flto=thin: 'afdo "
                        "flags --thinlto'), or define it in a header%s",
                        source, is_noinline ? "; it is also noinline" : "");
  }
  if (is_noinline)
    return remove_obstacle(adviser, decision, str_from("noinline"), advice);
  if (stage_is_link(here->stage))
    return import_at_link(adviser, decision, source, advice);
  return arena_printf(arena, "it is in %s; %s", source, link_with_plugin(adviser, advice));
}

/* A profile that has contexts still has none behind a tail call, and no other would. */
static const char *bring_context(const Adviser *adviser, Advice *advice) {
  advice->is_fixable = !adviser->build->has_contexts;
  return advice->is_fixable ? "use a profile with contexts, as from 'afdo record'"
                            : "no option changes this; it is left to LLVM's regular inliner";
}

static const char *find_remedy(Adviser *adviser, const Outcome *outcome, Advice *advice) {
  const Decision *decision = outcome->decision;
  switch (decision->reason) {
  case REASON_TOO_COSTLY:
  case REASON_OVER_BUDGET:
  case REASON_STACK_FRAME:
    advice->settings = headroom_needed(&adviser->headroom, outcome);
    advice->is_fixable = advice->settings.count;
    return advice->is_fixable ? NULL
                              : "none is advised: the function is recursive or has "
                                "-finline-max-stacksize, or the callee's frame has no fixed size";
  case REASON_NOT_REPLAYED:
    add_setting(adviser, advice, SETTING_PRIORITY);
    return NULL;
  case REASON_NOT_INLINABLE:
    return headroom_would_cost_too_much(adviser->build, decision)
               ? "none is needed: it is also too large to inline"
               : remove_obstacle(adviser, decision, decision->detail, advice);
  case REASON_AWAITS_LINK:
    return link_with_plugin(adviser, advice);
  case REASON_AWAITS_IMPORT:
  case REASON_NO_DEFINITION:
    return bring_definition(adviser, decision, advice);
  case REASON_NO_CONTEXT:
    return bring_context(adviser, advice);
  default:
    advice->is_fixable = FIXED[decision->reason].is_fixable;
    return FIXED[decision->reason].remedy ? FIXED[decision->reason].remedy : "";
  }
}

/* The link's verdict would have replaced the compile's. Where LLVM could not take the call between
 * them, it has only lost its context, and the compile's remedy stands. */
static bool is_gone(const Build *build, const Decision *decision) {
  const Module *module = decision->visit->module;
  Reason reason = decision->reason;
  return stage_is_prelink(module->stage) &&
         (reason == REASON_AWAITS_IMPORT || reason == REASON_AWAITS_LINK ||
          reason == REASON_NO_DEFINITION ||
          (reason == REASON_OVER_BUDGET && headroom_cap_is_lenient(module))) &&
         !is_unlinked(build, module);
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
    return arena_printf(arena, "%s (spent %" PRIu64 ", budget %" PRIu64 ")", text, decision->size,
                        decision->visit->budget);
  return text;
}

Advice advice_for(Adviser *adviser, const Outcome *outcome) {
  Advice advice = {.why = explain(adviser->arena, outcome->decision), .remedy = ""};
  const Decision *decision = outcome->decision;
  const Module *module = decision->visit->module;
  if (decision->done)
    return advice;
  if (is_gone(adviser->build, decision)) {
    advice.remedy = "none is needed: the link did not meet this call again, so LLVM has inlined "
                    "it, removed it or lost its context";
    return advice;
  }
  advice.remedy = find_remedy(adviser, outcome, &advice);
  if (decision->count < module->hot_count) {
    advice.remedy = "none is needed, as the call is not hot";
    advice.is_fixable = false;
  }
  return advice;
}
