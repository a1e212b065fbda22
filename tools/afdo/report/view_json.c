#include "tools/afdo/report/report.h"

static void write_tally(Json *json, const char *key, Tally tally) {
  json_open(json, key, '{');
  json_number(json, "calls", tally.calls);
  json_number(json, "hot", tally.hot);
  json_close(json, '}');
}

static void write_samples(Json *json, const Build *build) {
  if (!build->has_samples) {
    json_null(json, "samples");
    return;
  }
  json_open(json, "samples", '{');
  json_number(json, "total", total_as_count(build->total));
  json_number(json, "applied", total_as_count(build->applied));
  json_number(json, "recovered", total_as_count(build->recovered));
  json_number(json, "lost", total_as_count(build->lost));
  json_number(json, "unmatched", total_as_count(build->unmatched));
  json_close(json, '}');
}

void report_summary_json(const Report *report, Json *json) {
  const Build *build = report->build;
  json_open(json, "findings", '[');
  for (uint32_t i = 0; i < report->findings.count; i++) {
    json_open(json, NULL, '{');
    json_text(json, "code", str_from(report->findings.items[i].code));
    json_text(json, "problem", str_from(report->findings.items[i].problem));
    json_text(json, "remedy", str_from(report->findings.items[i].remedy));
    json_close(json, '}');
  }
  json_close(json, ']');
  json_text(json, "profile", history_profile(&build->history)->profile);
  json_number(json, "hot_count", build->hot_count);
  json_bool(json, "enough_samples", build->verdict.shortfall <= 1);
  json_number(json, "shortfall", build->verdict.shortfall);
  quality_json(json, "quality", history_profile(&build->history)->quality);
  json_open(json, "records", '{');
  for (Stage stage = 0; stage < STAGE_COUNT; stage++)
    json_number(json, stage_name(stage), build->history.by_stage[stage]);
  json_close(json, '}');
  json_number(json, "ignored_records",
              build->records->modules.count - build->history.current.count);
  write_samples(json, build);
  json_number(json, "function_count", build->functions.count);
  write_tally(json, "inlined", build->inlined);
  write_tally(json, "promoted", build->promoted);
  write_tally(json, "refused", build->refused);
  json_open(json, "reasons", '{');
  for (Reason reason = 0; reason <= REASON_COUNT; reason++)
    if (build->by_reason[reason].calls)
      write_tally(json, reason < REASON_COUNT ? reason_code(reason) : "other",
                  build->by_reason[reason]);
  json_close(json, '}');
}

static void write_symbol(Listing *listing, const char *key, const Symbol *symbol) {
  json_open(&listing->json, key, '{');
  names_json(&listing->names, &listing->json, symbol);
  json_close(&listing->json, '}');
}

static void write_actions(Report *report) {
  Json *json = &report->listing->json;
  json_open(json, "actions", '[');
  for (uint32_t i = 0; i < report->plan.actions.count; i++) {
    const Action *action = &report->plan.actions.items[i];
    json_open(json, NULL, '{');
    json_text(json, "setting", str_from(action->setting));
    json_text(json, "kind", str_from(settings_is_option(action->id) ? "option" : "flag"));
    if (report->build->total)
      json_fraction(json, "share", total_share(action->count, report->build->total));
    else
      json_null(json, "share");
    json_number(json, "count", total_as_count(action->count));
    json_number(json, "calls", action->calls);
    write_symbol(report->listing, "function", action->chief);
    json_fraction(json, "function_share", total_share(action->chief_count, action->count));
    json_text(json, "why", str_from(action->why));
    json_text(json, "caveat", str_from(action->caveat));
    json_close(json, '}');
  }
  json_close(json, ']');
}

static void write_context(Listing *listing, const Node *callee) {
  if (!callee->parent)
    return;
  write_context(listing, callee->parent);
  json_open(&listing->json, NULL, '{');
  names_json(&listing->names, &listing->json, callee->parent->function);
  json_number(&listing->json, "probe", callee->site.id);
  json_number(&listing->json, "discriminator", callee->site.discriminator);
  listing_close_object(listing);
}

static void write_remedy(Report *report, const Outcome *outcome, const Advice *advice) {
  Json *json = &report->listing->json;
  json_number(json, "contexts", outcome->contexts);
  json_bool(json, "fixable", advice->is_fixable);
  json_text(json, "remedy", str_from(advice->remedy));
  json_open(json, "options", '[');
  for (uint32_t i = 0; i < advice->settings.count; i++)
    if (settings_is_option(advice->settings.items[i].id))
      json_text(json, NULL,
                str_from(settings_spell(&report->listing->arena, advice->settings.items[i])));
  json_close(json, ']');
}

static void write_call(Report *report, const Outcome *outcome) {
  Listing *listing = report->listing;
  Json *json = &listing->json;
  const Decision *decision = outcome->decision;
  Advice advice = actions_advise(&report->plan, outcome);
  json_open(json, NULL, '{');
  json_text(json, "action", str_from(decision->is_promotion ? "promote" : "inline"));
  write_symbol(listing, "callee", decision->callee->function);
  write_symbol(listing, "function", decision->visit->function);
  json_text(json, "file", decision->place.file);
  json_number(json, "line", decision->place.line);
  json_number(json, "column", decision->place.column);
  json_number(json, "count", outcome->count);
  json_bool(json, "hot", outcome->count >= report->build->hot_count);
  json_text(json, "phase", str_from(stage_name(decision->visit->module->stage)));
  json_text(json, "reason", decision->code);
  json_text(json, "why", str_from(advice.why));
  if (decision->has_cost) {
    json_signed(json, "cost", decision->cost);
    json_signed(json, "threshold", decision->threshold);
  }
  if (!decision->done)
    write_remedy(report, outcome, &advice);
  json_open(json, "context", '[');
  write_context(listing, decision->callee);
  json_close(json, ']');
  listing_close_object(listing);
}

static void write_calls(Report *report, const char *key, const Outcomes *calls) {
  json_open(&report->listing->json, key, '[');
  for (uint32_t i = 0; i < report_rows(report, calls->count); i++)
    write_call(report, calls->items[i]);
  json_close(&report->listing->json, ']');
}

static void write_other(Listing *listing, const OtherDecision *decision) {
  Json *json = &listing->json;
  json_open(json, NULL, '{');
  json_text(json, "action", decision->action);
  json_text(json, "subject", decision->subject);
  write_symbol(listing, "function", decision->visit->function);
  json_text(json, "file", decision->place.file);
  json_number(json, "line", decision->place.line);
  json_number(json, "column", decision->place.column);
  json_number(json, "count", decision->count);
  json_text(json, "phase", str_from(stage_name(decision->visit->module->stage)));
  json_bool(json, "done", decision->done);
  json_text(json, "reason", decision->code);
  json_text(json, "why", str_from(records_explain(&listing->arena, decision)));
  listing_close_object(listing);
}

static void write_function(const Report *report, const Function *function) {
  Listing *listing = report->listing;
  Json *json = &listing->json;
  const Visit *origin = function_origin(function), *sized = function_budgeted(function);
  json_open(json, NULL, '{');
  names_json(&listing->names, json, origin->function);
  json_text(json, "file", origin->place.file.length ? origin->place.file : origin->module->source);
  json_number(json, "line", origin->place.line);
  json_text(json, "state", str_from(build_function_state(function)));
  if (origin->profiled_as != origin->function)
    write_symbol(listing, "profiled_as", origin->profiled_as);
  if (report->build->has_samples) {
    json_number(json, "applied", function->samples.applied);
    json_number(json, "recovered", function->samples.recovered);
    json_number(json, "lost", function->samples.lost);
  }
  if (sized->budget) {
    json_text(json, "phase", str_from(stage_name(sized->module->stage)));
    json_number(json, "size_before", sized->size_before);
    json_number(json, "size_after", sized->size_after);
    json_number(json, "budget", sized->budget);
    json_number(json, "spent", sized->spent);
  }
  json_number(json, "inlined", function->inlined);
  json_number(json, "promoted", function->promoted);
  json_number(json, "over_budget", function->over_budget);
  listing_close_object(listing);
}

void report_print_json(Report *report) {
  Json *json = &report->listing->json;
  const Build *build = report->build;
  json_open(json, NULL, '{');
  write_actions(report);
  report_summary_json(report, json);
  write_calls(report, "fixable", &report->plan.fixable);
  write_calls(report, "left_alone", &build->left_alone);
  write_calls(report, "done", &build->done);
  json_open(json, "decisions", '[');
  for (uint32_t i = 0; i < report_rows(report, build->others.count); i++)
    write_other(report->listing, build->others.items[i]);
  json_close(json, ']');
  json_open(json, "functions", '[');
  for (uint32_t i = 0; i < report_rows(report, build->functions.count); i++)
    write_function(report, build->functions.items[i]);
  json_close(json, ']');
  listing_close_object(report->listing);
}
