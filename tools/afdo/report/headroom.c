#include "tools/afdo/report/headroom.h"

#include "inliner/policy.h"
#include "support/count.h"

/* What LLVM's inline cost charges for an instruction, and the instructions of a guard. */
enum { INSTRUCTION_COST = 5, GUARD_SIZE = 8 };

/* The callee's own visit has inlined much the same calls below it as its caller would. */
static uint64_t growth_by(const Headroom *headroom, const Decision *decision) {
  const Function *callee = build_callee(headroom->build, decision);
  uint64_t size = decision->cost > 0 ? (uint64_t)decision->cost / INSTRUCTION_COST : 0;
  size = count_max(size, callee ? function_last(callee)->spent : 0);
  return count_add(size, decision->is_promotion ? GUARD_SIZE : 0);
}

/* What a function would spend on the calls that it refused before some call, by the setting that
 * would admit them. */
typedef struct Room {
  uint64_t by_budget, by_threshold, by_frame;
} Room;

static Room room_before(Headroom *headroom, const Decision *decision) {
  const Visit *visit = decision->visit;
  Room *rooms = map_pointer(&headroom->rooms, key_of(visit));
  if (!rooms) {
    rooms = NEW_ARRAY(headroom->arena, Room, visit->decisions.count);
    map_slot(headroom->arena, &headroom->rooms, key_of(visit))->pointer = rooms;
    Room room = {0};
    for (uint32_t i = 0; i < visit->decisions.count; i++) {
      const Decision *earlier = &visit->decisions.items[i];
      bool is_costly =
          earlier->reason == REASON_LONG_RUNNING ||
          (earlier->reason == REASON_TOO_COSTLY && earlier->count >= visit->module->hot_count);
      uint64_t *sum = earlier->reason == REASON_OVER_BUDGET   ? &room.by_budget
                      : earlier->reason == REASON_STACK_FRAME ? &room.by_frame
                      : is_costly                             ? &room.by_threshold
                                                              : NULL;
      rooms[i] = room;
      if (sum)
        *sum = count_add(*sum, growth_by(headroom, earlier));
    }
  }
  return rooms[decision - visit->decisions.items];
}

/* A callee with a cost below zero is about as small as its call, and needs no room. */
bool headroom_is_crowded_out(Headroom *headroom, const Decision *decision, SettingId id) {
  if ((id != SETTING_HOT_THRESHOLD && id != SETTING_FRAME_LIMIT) ||
      decision->reason == REASON_ALWAYS_INLINE || decision->cost < 0)
    return false;
  Room room = room_before(headroom, decision);
  uint64_t admitted = id == SETTING_FRAME_LIMIT ? room.by_frame : room.by_threshold;
  return admitted && count_add(decision->size, admitted) >= decision->visit->budget;
}

static bool has_lto(const History *history) {
  return history->by_stage[STAGE_COMPILE] < history->current.count;
}

/* The cap is the size times the growth limit, clamped. Raises whichever of the three would bind
 * once other settings have let in `admitted` more. New room goes first to the calls that were
 * refused earlier, so the result is exact only for the first of them.
 *
 * With LTO a growth limit that is set covers the compile and the link together, where the default
 * is for each. Even a greater one would take room away, so the minimum is raised in its place. */
static void make_room(Headroom *headroom, const Outcome *outcome, uint64_t admitted,
                      Settings *needs) {
  const Decision *decision = outcome->decision;
  const Visit *visit = decision->visit;
  Limits limits = visit->module->limits;
  uint64_t spent = count_add(decision->size, admitted);
  if (spent < visit->budget && decision->reason != REASON_OVER_BUDGET)
    return;
  uint64_t needed = count_add(count_add(spent, room_before(headroom, decision).by_budget),
                              decision->is_promotion ? GUARD_SIZE : 1);
  const Visit *grown =
      limits.growth == DEFAULT_GROWTH_LIMIT ? visit : function_origin(outcome->function);
  uint64_t by_growth =
      count_multiply(count_min(grown->size_before, visit->size_before), limits.growth);
  if (visit->budget < limits.max)
    by_growth = count_min(by_growth, visit->budget);
  if (count_max(by_growth, limits.min) < needed) {
    if (by_growth > limits.min && !has_lto(&headroom->build->history))
      vec_push(headroom->arena, needs,
               (Setting){SETTING_GROWTH_LIMIT, (needed - 1) / visit->size_before + 1});
    else
      vec_push(headroom->arena, needs, (Setting){SETTING_LIMIT_MIN, needed});
  }
  if (limits.max < needed) /* where it is unknown, do not lower the default */
    vec_push(
        headroom->arena, needs,
        (Setting){SETTING_LIMIT_MAX, limits.known ? needed : count_max(needed, DEFAULT_LIMIT_MAX)});
}

/* A barely hot call gets only part of the default threshold, but all of one that is set. */
static void raise_threshold(Headroom *headroom, const Outcome *outcome, Settings *needs) {
  const Decision *decision = outcome->decision;
  const Module *module = decision->visit->module;
  bool is_hot = decision->count >= module->hot_count ||
                (module->limits.known && decision->threshold != module->limits.cold_threshold);
  int64_t value = decision->cost < 0 ? 0 : decision->cost + 1;
  int64_t present = module->limits.known ? module->limits.hot_threshold : DEFAULT_HOT_THRESHOLD;
  if (is_hot && value < present)
    value = present;
  vec_push(headroom->arena, needs,
           (Setting){is_hot ? SETTING_HOT_THRESHOLD : SETTING_COLD_THRESHOLD, (uint64_t)value});
  make_room(headroom, outcome, is_hot ? room_before(headroom, decision).by_threshold : 0, needs);
}

/* The plugin's words are "by N bytes, where M are allowed". Where M is not the option's value, the
 * function is recursive or has a limit from the compiler, and the refusal guards its stack. */
static void raise_frame(Headroom *headroom, const Outcome *outcome, Settings *needs) {
  const Decision *decision = outcome->decision;
  Str rest = decision->detail;
  uint64_t needed, allowed;
  if (!str_take_prefix(&rest, "by ") || !str_to_number(str_take_word(&rest), INT64_MAX, &needed) ||
      !str_take_prefix(&rest, "bytes, where ") ||
      !str_to_number(str_take_word(&rest), INT64_MAX, &allowed) ||
      allowed != decision->visit->module->limits.frame)
    return;
  vec_push(headroom->arena, needs, (Setting){SETTING_FRAME_LIMIT, needed});
  make_room(headroom, outcome, room_before(headroom, decision).by_frame, needs);
}

Settings headroom_needed(Headroom *headroom, const Outcome *outcome) {
  Settings needs = {0};
  if (outcome->decision->reason == REASON_TOO_COSTLY)
    raise_threshold(headroom, outcome, &needs);
  else if (outcome->decision->reason == REASON_STACK_FRAME)
    raise_frame(headroom, outcome, &needs);
  else
    make_room(headroom, outcome, 0, &needs);
  return needs;
}

bool headroom_would_cost_too_much(const Build *build, const Decision *decision) {
  const Function *callee = build_callee(build, decision);
  return callee && !decision->is_promotion && decision->threshold > 0 &&
         count_multiply(function_origin(callee)->size_before, INSTRUCTION_COST) >=
             (uint64_t)decision->threshold;
}

bool headroom_cap_is_lenient(const Module *module) {
  Limits limits = module->limits;
  return !stage_is_link(module->stage) && limits.growth == DEFAULT_GROWTH_LIMIT &&
         limits.min == DEFAULT_LIMIT_MIN && limits.max == DEFAULT_LIMIT_MAX;
}
