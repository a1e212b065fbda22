#include "tools/afdo/report/build.h"

#include "support/count.h"

typedef struct Adder {
  Arena *arena;
  Build *build;
  VEC(Function *) functions;
  Map function_by_key, outcome_by_key;
  Map homes;          /* has a key for each function and source that defines it */
  Map sites_of_links; /* has a key for each source call that a link judged */
} Adder;

/* A GUID is not enough: programs that share a folder each have a main. The file's folder is left
 * out, since modules reach one header by different paths. */
static uint64_t function_key(const Visit *visit) {
  uint64_t file = visit->place.line ? name_hash(history_base_name(visit->place.file)) : 0;
  return key_extend(key_extend(visit->function->guid, visit->place.line), file);
}

static uint64_t home_key(const Visit *visit) {
  return key_extend(function_key(visit), name_hash(visit->module->source));
}

/* The call in the source, whatever it has been inlined into. */
static uint64_t site_key(const Decision *decision) {
  const Node *callee = decision->callee;
  uint64_t site = key_extend(callee->parent->function->guid, location_key(callee->site));
  return key_extend(key_extend(site, callee->function->guid), decision->is_promotion);
}

static uint64_t outcome_key(const Decision *decision) {
  uint64_t call = key_extend(key_of(decision->callee), decision->is_promotion);
  return key_extend(call, function_key(decision->visit));
}

static uint32_t count_done(const Visit *visit) {
  uint32_t done = 0;
  for (uint32_t i = 0; i < visit->decisions.count; i++)
    done += visit->decisions.items[i].done;
  return done;
}

/* An imported copy is thrown away after inlining. Of an inline function's copies the records do not
 * say which the linker keeps, so the one that got furthest speaks for them. */
static bool speaks_better(const Adder *adder, const Visit *a, const Visit *b_or_null) {
  const Visit *b = b_or_null;
  if (!b)
    return true;
  int order = ORDER(map_number(&adder->homes, home_key(a)), map_number(&adder->homes, home_key(b)));
  if (!order && str_equal(a->module->source, b->module->source))
    order = ORDER(a->module->time, b->module->time);
  order = order ? order : ORDER(count_done(a), count_done(b));
  order = order ? order : ORDER(a->decisions.count, b->decisions.count);
  order = order ? order : ORDER(a->budget, b->budget);
  return order > 0;
}

/* Without lines, nothing of a line-based profile can be placed. */
static Fates visit_fates(const Visit *visit) {
  if (visit->module->by_lines && !visit->module->debug_info)
    return (Fates){.lost = total_as_count(fates_sum(visit->samples))};
  return visit->samples;
}

static bool fits_better(Fates a, Fates b) {
  int order = ORDER(a.applied, b.applied);
  order = order ? order : ORDER(a.recovered, b.recovered);
  return order ? order > 0 : a.lost > b.lost;
}

static void add_visit(Adder *adder, const Visit *visit) {
  MapValue *slot = map_slot(adder->arena, &adder->function_by_key, function_key(visit));
  if (!slot->pointer) {
    slot->pointer = NEW(adder->arena, Function);
    vec_push(adder->arena, &adder->functions, slot->pointer);
  }
  Function *function = slot->pointer;
  int64_t time = visit->module->time;
  if (visit->is_noinline)
    map_slot(adder->arena, &adder->build->noinline, visit->function->guid);
  if (visit->module->reloading) {
    if ((!function->first || time >= function->first_time) &&
        speaks_better(adder, visit, function->again))
      function->again = visit;
    return;
  }
  map_slot(adder->arena, &adder->homes, home_key(visit))->number = 1;
  if (!function->first || time < function->first_time)
    function->first_time = time;
  if (speaks_better(adder, visit, function->first))
    function->first = visit;
  if (fits_better(visit_fates(visit), function->samples))
    function->samples = visit_fates(visit);
}

static void add_visits(Adder *adder, bool reloading) {
  const Modules *modules = &adder->build->history.current;
  for (uint32_t m = 0; m < modules->count; m++) {
    const Module *module = modules->items[m];
    for (uint32_t v = 0; module->reloading == reloading && v < module->visits.count; v++)
      add_visit(adder, &module->visits.items[v]);
  }
}

/* Several functions may lay claim to the samples of one in the profile. The best fit keeps them,
 * and of equals, one that reached a link. */
static void claim_samples(Adder *adder, Function *function) {
  Build *build = adder->build;
  MapValue *slot = map_slot(adder->arena, &build->function_by_profiled_guid,
                            function_origin(function)->profiled_as->guid);
  Function *rival = slot->pointer;
  bool wins = !rival || fits_better(function->samples, rival->samples) ||
              (!fits_better(rival->samples, function->samples) && function->again && !rival->again);
  if (wins)
    slot->pointer = function;
  if (rival)
    (wins ? rival : function)->samples = (Fates){0};
  slot =
      map_slot(adder->arena, &build->function_by_guid, function_origin(function)->function->guid);
  if (wins || !slot->pointer)
    slot->pointer = function;
}

static void add_decision(Adder *adder, const Decision *decision) {
  MapValue *slot = map_slot(adder->arena, &adder->outcome_by_key, outcome_key(decision));
  Outcome *outcome = slot->pointer;
  if (!outcome) {
    outcome = slot->pointer = NEW(adder->arena, Outcome);
    Function *function = map_pointer(&adder->function_by_key, function_key(decision->visit));
    *outcome = (Outcome){decision, function, decision->count, 0, adder->build->outcomes.count};
    vec_push(adder->arena, &adder->build->outcomes, outcome);
    return;
  }
  const Decision *known = outcome->decision;
  bool is_copy = known->visit == decision->visit;
  if (is_copy && known->done == decision->done) {
    outcome->count = count_add(outcome->count, decision->count);
  } else if (is_copy ? decision->count > outcome->count : !known->done) {
    outcome->decision = decision;
    outcome->count = decision->count;
  }
}

/* Between the two rounds, LLVM's inliner may have moved a call to another function, where the link
 * then judged it. The compile's refusal is void in that case too. */
static bool is_overtaken(const Adder *adder, const Decision *decision) {
  const Module *link = map_pointer(&adder->sites_of_links, site_key(decision));
  const Module *module = decision->visit->module;
  return !decision->done && stage_is_prelink(module->stage) && link && link->time >= module->time;
}

static void add_decisions(Adder *adder) {
  for (uint32_t f = 0; f < adder->functions.count; f++) {
    const Visit *again = adder->functions.items[f]->again;
    for (uint32_t i = 0; again && i < again->decisions.count; i++)
      map_slot(adder->arena, &adder->sites_of_links, site_key(&again->decisions.items[i]))
          ->pointer = (void *)again->module;
  }
  for (uint32_t f = 0; f < adder->functions.count; f++) {
    const Visit *first = adder->functions.items[f]->first,
                *again = adder->functions.items[f]->again;
    for (uint32_t i = 0; first && i < first->decisions.count; i++) {
      const Decision *decision = &first->decisions.items[i];
      if (decision->reason == REASON_AWAITS_IMPORT)
        map_slot(adder->arena, &adder->build->imports, decision->callee->function->guid);
      if (!is_overtaken(adder, decision))
        add_decision(adder, decision);
    }
    for (uint32_t i = 0; again && i < again->decisions.count; i++)
      add_decision(adder, &again->decisions.items[i]);
  }
}

/* The last key is the order of discovery, which follows the records' names and contents. */
static int compare_outcomes(const void *a, const void *b) {
  const Outcome *x = *(Outcome *const *)a, *y = *(Outcome *const *)b;
  const Decision *p = x->decision, *q = y->decision;
  int order = ORDER(y->count, x->count);
  order = order ? order : str_compare(p->place.file, q->place.file);
  order = order ? order : ORDER(p->place.line, q->place.line);
  order = order ? order : ORDER(p->place.column, q->place.column);
  order = order ? order : symbol_compare(p->visit->function, q->visit->function);
  return order ? order : ORDER(x->number, y->number);
}

static int compare_functions(const void *a, const void *b) {
  const Function *x = *(Function *const *)a, *y = *(Function *const *)b;
  const Visit *p = function_origin(x), *q = function_origin(y);
  int order = ORDER(fates_sum(y->samples), fates_sum(x->samples));
  order = order ? order : ORDER(q->entry_count, p->entry_count);
  order = order ? order : symbol_compare(p->function, q->function);
  return order ? order : ORDER(function_key(p), function_key(q));
}

static void count_in(Tally *tally, bool is_hot) {
  tally->calls++;
  tally->hot += is_hot;
}

/* One remedy serves a source call in all its contexts, unless it is a function's budget. */
static void list_refusal(Adder *adder, Map *hottest, Outcome *outcome) {
  const Decision *decision = outcome->decision;
  uint64_t key = key_extend(site_key(decision), decision->reason);
  if (decision->reason == REASON_OVER_BUDGET)
    key = key_extend(key, function_key(decision->visit));
  MapValue *slot = map_slot(adder->arena, hottest, key);
  if (!slot->pointer) {
    slot->pointer = outcome;
    vec_push(adder->arena, &adder->build->left_alone, outcome);
  }
  ((Outcome *)slot->pointer)->contexts++;
  /* An older record says so only of a callee. */
  if (decision->reason == REASON_NOT_INLINABLE && str_contains(decision->detail, "noinline func"))
    map_slot(adder->arena, &adder->build->noinline, decision->callee->function->guid);
}

static void note_capped(Function *function, const Visit *visit) {
  function->over_budget++;
  if (!function->capped || visit == function->again)
    function->capped = visit;
}

static void tally_outcomes(Adder *adder) {
  Build *build = adder->build;
  Map hottest = {0};
  vec_sort(&build->outcomes, compare_outcomes);
  for (uint32_t i = 0; i < build->outcomes.count; i++) {
    Outcome *outcome = build->outcomes.items[i];
    const Decision *decision = outcome->decision;
    Function *function = outcome->function;
    bool is_hot = outcome->count >= build->hot_count;
    outcome->number = i;
    build->has_contexts |= decision->has_cost;
    Map *by_node = decision->is_promotion ? &build->promotion_by_node : &build->inline_by_node;
    if (!map_find(by_node, key_of(decision->callee)))
      map_slot(adder->arena, by_node, key_of(decision->callee))->pointer = outcome;
    if (decision->done) {
      count_in(decision->is_promotion ? &build->promoted : &build->inlined, is_hot);
      ++*(decision->is_promotion ? &function->promoted : &function->inlined);
      vec_push(adder->arena, &build->done, outcome);
    } else {
      count_in(&build->refused, is_hot);
      count_in(&build->by_reason[decision->reason], is_hot);
      if (decision->reason == REASON_OVER_BUDGET)
        note_capped(function, decision->visit);
      list_refusal(adder, &hottest, outcome);
    }
  }
}

/* A record also has the functions that were marked cold for having no samples. */
static bool is_profiled(const Function *function) {
  const Visit *origin = function_origin(function);
  return fates_sum(function->samples) || origin->stale || origin->entry_count || origin->budget;
}

static void tally_functions(Adder *adder) {
  Build *build = adder->build;
  for (uint32_t i = 0; i < adder->functions.count; i++)
    claim_samples(adder, adder->functions.items[i]);
  for (uint32_t i = 0; i < adder->functions.count; i++) {
    Function *function = adder->functions.items[i];
    if (!is_profiled(function))
      continue;
    const Visit *origin = function_origin(function);
    vec_push(adder->arena, &build->functions, function);
    build->applied += function->samples.applied;
    build->recovered += function->samples.recovered;
    build->lost += function->samples.lost;
    build->changed += origin->stale;
    build->renamed += origin->profiled_as != origin->function;
  }
  vec_sort(&build->functions, compare_functions);
  /* A summary may leave out samples that the functions' own figures have, and it saturates. */
  Total known = build->applied + build->recovered + build->lost;
  build->total = known > build->total ? known : build->total;
  build->unmatched = build->total - known;
}

static int compare_others(const void *a, const void *b) {
  const OtherDecision *x = *(const OtherDecision *const *)a, *y = *(const OtherDecision *const *)b;
  if (x->count != y->count)
    return ORDER(y->count, x->count);
  int order = symbol_compare(x->visit->function, y->visit->function);
  if (order || x->visit == y->visit)
    return order ? order : ORDER(x, y); /* a visit's are in one array */
  return ORDER(x->visit->module->reloading, y->visit->module->reloading);
}

static uint64_t other_key(const OtherDecision *decision) {
  uint64_t key = key_extend(name_hash(decision->action), name_hash(decision->subject));
  key = key_extend(key, name_hash(decision->place.file));
  return key_extend(key_extend(key, decision->place.line), decision->place.column);
}

/* The link's decision on a place replaces the compile's. */
static void list_others(Arena *arena, Build *build) {
  for (uint32_t f = 0; f < build->functions.count; f++) {
    const Visit *first = build->functions.items[f]->first,
                *again = build->functions.items[f]->again;
    Map replaced = {0};
    for (uint32_t i = 0; again && i < again->others.count; i++) {
      map_slot(arena, &replaced, other_key(&again->others.items[i]));
      vec_push(arena, &build->others, &again->others.items[i]);
    }
    for (uint32_t i = 0; first && i < first->others.count; i++)
      if (!map_find(&replaced, other_key(&first->others.items[i])))
        vec_push(arena, &build->others, &first->others.items[i]);
  }
  vec_sort(&build->others, compare_others);
}

Build build_add_up(Arena *arena, const Records *records, Str digest_or_empty) {
  Build build = {.records = records, .history = history_of(arena, records, digest_or_empty)};
  const Module *profile = history_profile(&build.history);
  build.hot_count = profile->hot_count;
  build.verdict = quality_judge(profile->quality, profile->hot_count, profile->total_samples,
                                !profile->by_lines);
  build.total = profile->total_samples;
  bool has_first_load = false, has_old_record = false;
  for (uint32_t i = 0; i < build.history.current.count; i++) {
    has_first_load |= !build.history.current.items[i]->reloading;
    has_old_record |= !build.history.current.items[i]->has_samples;
  }
  build.has_samples = has_first_load && !has_old_record;
  Adder adder = {.arena = arena, .build = &build};
  add_visits(&adder, false);
  add_visits(&adder, true);
  tally_functions(&adder);
  add_decisions(&adder);
  tally_outcomes(&adder);
  list_others(arena, &build);
  return build;
}

bool build_function_is_lost(const Function *function) {
  const Visit *origin = function_origin(function);
  Fates samples = function->samples;
  if (fates_sum(samples))
    return samples.lost > (Total)samples.applied + samples.recovered;
  return origin->stale && !origin->matched;
}

const char *build_function_state(const Function *function) {
  const Visit *origin = function_origin(function);
  if (build_function_is_lost(function))
    return "lost";
  if (origin->profiled_as != origin->function)
    return "renamed";
  return origin->matched ? "recovered" : "applied";
}
