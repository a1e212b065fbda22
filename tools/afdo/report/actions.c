#include "tools/afdo/report/actions.h"

#include "support/count.h"
#include "tools/afdo/report/findings.h"

#include <inttypes.h>

enum {
  MAX_ACTIONS = 5,
  /* A value serves this much of the count that any value could. The last few calls need the most
   * and run the least. */
  SERVED_PERCENT = 90,
};

/* Of all samples. Less than this is not worth a build. */
static const double LEAST_SHARE = 0.0001;

/* A fixable call's need of one setting. */
typedef struct Need {
  const Outcome *outcome;
  uint64_t value;
  bool is_enough; /* it needs no other */
} Need;

typedef VEC(Need) Needs;

static int compare_needs(const void *a, const void *b) {
  const Need *x = a, *y = b;
  return x->value != y->value ? ORDER(x->value, y->value)
                              : ORDER(x->outcome->number, y->outcome->number);
}

/* To two digits, as most values are estimates. No option takes more than 31 bits. */
static uint64_t round_up(uint64_t value) {
  uint64_t unit = 1;
  while (value / unit >= 100)
    unit *= 10;
  return count_min(count_add(value, unit - 1) / unit * unit, INT32_MAX);
}

static uint64_t choose_value(SettingId id, Needs *needs) {
  vec_sort(needs, compare_needs);
  Total all = 0, served = 0;
  for (uint32_t i = 0; i < needs->count; i++)
    all += needs->items[i].is_enough ? needs->items[i].outcome->count : 0;
  uint64_t value = 0, most = UINT64_MAX;
  for (uint32_t i = 0; i < needs->count && (!all || 100 * served < SERVED_PERCENT * all); i++) {
    served += needs->items[i].is_enough ? needs->items[i].outcome->count : 0;
    value = needs->items[i].value;
    if (id == SETTING_LIMIT_MIN) /* the plugin refuses a minimum above a maximum that is set */
      most = count_max(needs->items[i].outcome->decision->visit->module->limits.max, value);
  }
  return count_min(round_up(value), most);
}

static Action add_up(Arena *arena, Setting setting, const Needs *needs) {
  Action action = {.id = setting.id};
  Map by_function = {0};
  for (uint32_t i = 0; i < needs->count && needs->items[i].value <= setting.value; i++) {
    const Outcome *outcome = needs->items[i].outcome;
    if (!needs->items[i].is_enough)
      continue;
    action.calls++;
    action.count += outcome->count;
    uint64_t *own = &map_slot(arena, &by_function, key_of(outcome->function))->number;
    *own = count_add(*own, outcome->count);
    if (!action.chief || *own > action.chief_count) {
      action.chief = outcome->decision->visit->function;
      action.chief_count = *own;
    }
  }
  return action;
}

static Total count_crowded_out(Plan *plan, SettingId id) {
  const Outcomes *done = &plan->adviser.build->done;
  Total count = 0;
  for (uint32_t i = 0; i < done->count; i++)
    if (headroom_is_crowded_out(&plan->adviser.headroom, done->items[i]->decision, id))
      count += done->items[i]->count;
  return count;
}

static bool is_worth_trying(const Build *build, const Action *action) {
  return action->count > action->crowded_out &&
         (!build->total || total_share(action->count, build->total) >= LEAST_SHARE);
}

static int compare_actions(const void *a, const void *b) {
  const Action *x = a, *y = b;
  return x->count != y->count ? ORDER(y->count, x->count) : ORDER(x->id, y->id);
}

static Setting setting_of(const Plan *plan, SettingId id) {
  return (Setting){id, plan->values[id]};
}

static const char *locate(const Plan *plan, const Action *action) {
  Arena *arena = plan->adviser.arena;
  const char *name = names_label(plan->adviser.names, action->chief);
  if (action->chief_count == action->count)
    return arena_printf(arena, "%s in '%s'", action->calls == 1 ? "It is" : "All are", name);
  return arena_printf(arena, "'%s' has the most at stake, %u%% of it", name,
                      (unsigned)(100 * total_share(action->chief_count, action->count)));
}

static void put_in_words(const Plan *plan, Action *action, uint32_t number) {
  Arena *arena = plan->adviser.arena;
  const Build *build = plan->adviser.build;
  const SettingWords *words = settings_words(action->id);
  action->setting = settings_spell(arena, setting_of(plan, action->id));
  action->why =
      arena_printf(arena, "%" PRIu32 " hot call%s %s left alone, as %s. %s.", action->calls,
                   plural(action->calls), action->calls == 1 ? "was" : "were", words->cause,
                   locate(plan, action));
  action->caveat = words->caveat;
  if (action->id <= SETTING_GROWTH_LIMIT &&
      headroom_cap_is_lenient(history_profile(&build->history)))
    action->caveat = arena_printf(arena,
                                  "%s LLVM's own inliner may have taken these calls, without their "
                                  "contexts; a limit that you set binds it too.",
                                  words->caveat);
  if (100 * action->crowded_out >= action->count)
    action->caveat = arena_printf(
        arena, "%s Calls that are inlined now may lose their room, with %.0f%% as much at stake.",
        action->caveat, 100 * total_share(action->crowded_out, action->count));
  action->stake =
      build->total ? arena_printf(arena, "%.2f%%", 100 * total_share(action->count, build->total))
                   : arena_printf(arena, "%" PRIu64, total_as_count(action->count));
  action->tag = arena_printf(arena, "(action %" PRIu32 ")", number);
}

static const char *tell_about(const Plan *plan) {
  Arena *arena = plan->adviser.arena;
  if (!plan->actions.count)
    return arena_printf(arena, "No one setting would win calls that have %g%% of the samples.",
                        100 * LEAST_SHARE);
  const char *about = "A share is the calls' count over all samples, and no promise of speed: try "
                      "one at a time, and measure it with 'afdo compare'.";
  for (uint32_t i = 0; i < plan->actions.count; i++) {
    const Action *action = &plan->actions.items[i];
    if (settings_is_option(action->id))
      return arena_printf(arena,
                          "%s Set an option as in 'afdo flags --option %s', or with %s in the "
                          "environment of a clean build.",
                          about, action->setting,
                          settings_as_variable(arena, setting_of(plan, action->id)));
  }
  return about;
}

static void gather_needs(Plan *plan, Needs needs[SETTING_COUNT]) {
  const Build *build = plan->adviser.build;
  Arena *arena = plan->adviser.arena;
  for (uint32_t i = 0; i < build->outcomes.count; i++) {
    const Outcome *outcome = build->outcomes.items[i];
    if (outcome->decision->done || outcome->count < build->hot_count)
      continue;
    Advice advice = advice_for(&plan->adviser, outcome);
    for (uint32_t s = 0; advice.is_fixable && s < advice.settings.count; s++)
      vec_push(arena, &needs[advice.settings.items[s].id],
               (Need){outcome, advice.settings.items[s].value, advice.settings.count == 1});
  }
}

Plan actions_plan(Arena *arena, const Build *build, Names *names) {
  Plan plan = {.adviser = {arena, build, names, {arena, build, {0}}}};
  Needs needs[SETTING_COUNT] = {0};
  gather_needs(&plan, needs);
  for (SettingId id = 0; id < SETTING_COUNT; id++) {
    plan.values[id] = choose_value(id, &needs[id]);
    Action action = add_up(arena, setting_of(&plan, id), &needs[id]);
    action.crowded_out = action.calls ? count_crowded_out(&plan, id) : 0;
    if (is_worth_trying(build, &action))
      vec_push(arena, &plan.actions, action);
    plan.does_harm[id] = action.calls && action.crowded_out >= action.count;
  }
  vec_sort(&plan.actions, compare_actions);
  plan.actions.count = (uint32_t)count_min(plan.actions.count, MAX_ACTIONS);
  for (uint32_t i = 0; i < plan.actions.count; i++)
    put_in_words(&plan, &plan.actions.items[i], i + 1);
  plan.about = tell_about(&plan);
  for (uint32_t i = 0; i < build->left_alone.count; i++) {
    Outcome *outcome = build->left_alone.items[i];
    if (outcome->count >= build->hot_count && actions_advise(&plan, outcome).is_fixable)
      vec_push(arena, &plan.fixable, outcome);
  }
  return plan;
}

/* A second value of an option would only compete with the first, so none is named. */
static const char *name_settings(const Plan *plan, const Advice *advice) {
  Arena *arena = plan->adviser.arena;
  const char *text = "";
  for (uint32_t i = 0; i < advice->settings.count; i++) {
    Setting needed = advice->settings.items[i], planned = setting_of(plan, needed.id);
    const char *step = needed.value <= planned.value
                           ? arena_printf(arena, "set %s", settings_spell(arena, planned))
                           : arena_printf(arena, "raise %s above %" PRIu64,
                                          settings_words(needed.id)->name, planned.value);
    text = arena_printf(arena, "%s%s%s", text, i ? ", and " : "", step);
  }
  return text;
}

static const Action *action_for(const Plan *plan, const Advice *advice) {
  for (uint32_t i = 0; advice->is_fixable && advice->settings.count == 1 && i < plan->actions.count;
       i++) {
    Setting needed = advice->settings.items[0];
    if (plan->actions.items[i].id == needed.id && needed.value <= plan->values[needed.id])
      return &plan->actions.items[i];
  }
  return NULL;
}

Advice actions_advise(Plan *plan, const Outcome *outcome) {
  Advice advice = advice_for(&plan->adviser, outcome);
  for (uint32_t i = 0; advice.is_fixable && i < advice.settings.count; i++)
    if (plan->does_harm[advice.settings.items[i].id]) {
      advice.is_fixable = false;
      advice.remedy = arena_printf(
          plan->adviser.arena,
          "none is advised: a greater %s would take the room of calls that count for more",
          settings_words(advice.settings.items[i].id)->name);
    }
  if (!advice.remedy)
    advice.remedy = name_settings(plan, &advice);
  const Action *action = action_for(plan, &advice);
  if (action)
    advice.remedy = arena_printf(plan->adviser.arena, "%s %s", advice.remedy, action->tag);
  return advice;
}
