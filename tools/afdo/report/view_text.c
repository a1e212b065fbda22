#include "support/count.h"
#include "support/text.h"
#include "tools/afdo/report/report.h"

#include <inttypes.h>
#include <stdio.h>

enum { LINE_WIDTH = 100 };

static const char *label(const Report *report, const Symbol *symbol) {
  return names_label(&report->listing->names, symbol);
}

static void print_wrapped(const char *lead, const char *paragraph) {
  int indent = printf("%s", lead);
  size_t column = 0;
  for (Str rest = str_from(paragraph); rest.length;) {
    Str word = str_take_until(&rest, " ");
    if (column && indent + column + 1 + word.length > LINE_WIDTH) {
      printf("\n%*s", indent, "");
      column = 0;
    }
    column += (size_t)printf("%s%.*s", column ? " " : "", STR_ARG(word));
  }
  putchar('\n');
}

static void print_findings(const Report *report) {
  for (uint32_t i = 0; i < report->findings.count; i++) {
    print_wrapped("", report->findings.items[i].problem);
    print_wrapped("  Fix: ", report->findings.items[i].remedy);
    putchar('\n');
  }
  if (!report->findings.count)
    puts("The profile was applied, and the records show no fault in the build.\n");
}

static void print_actions(const Report *report) {
  const Plan *plan = &report->plan;
  if (plan->actions.count)
    puts("What to try, by the share of samples at stake\n");
  for (uint32_t i = 0; i < plan->actions.count; i++) {
    const Action *action = &plan->actions.items[i];
    printf("%" PRIu32 ". %7s  %s\n", i + 1, action->stake, action->setting);
    print_wrapped("            ",
                  arena_printf(&report->listing->arena, "%s %s", action->why, action->caveat));
  }
  if (plan->actions.count)
    putchar('\n');
  print_wrapped("", plan->about);
  putchar('\n');
}

static void print_share(const Build *build, Total part, const char *meaning) {
  printf("           %6.2f%% %s\n", 100 * total_share(part, build->total), meaning);
}

static void print_records(const History *history) {
  const char *separator = "Records    ";
  for (Stage stage = 0; stage < STAGE_COUNT; stage++) {
    if (history->by_stage[stage]) {
      printf("%s%" PRIu32 " %s", separator, history->by_stage[stage], stage_name(stage));
      separator = ", ";
    }
  }
  if (history->left_over)
    printf("; not counted: %" PRIu32 " of earlier builds", history->left_over);
  putchar('\n');
}

static void print_tally(const char *title, Tally tally, const char *noun) {
  printf("%-10s %" PRIu32 " %s%s, %" PRIu32 " hot\n", title, tally.calls, noun, plural(tally.calls),
         tally.hot);
}

static void print_summary(const Report *report) {
  const Build *build = report->build;
  printf("Profile    %s, hot from a count of %" PRIu64 "\n",
         text_printable(&report->listing->arena, history_profile(&build->history)->profile),
         build->hot_count);
  print_records(&build->history);
  if (build->has_samples) {
    printf("Samples    %" PRIu64 "\n", total_as_count(build->total));
    print_share(build, build->applied, "applied");
    print_share(build, build->recovered, "recovered, from changed or renamed functions");
    print_share(build, build->lost, "lost");
    print_share(build, build->unmatched, "of functions in no record");
  } else {
    puts("Samples    unknown: the records are of an older plugin, or of a link alone");
  }
  printf("Functions  %" PRIu32 " in the profile, %" PRIu32 " changed, %" PRIu32 " renamed\n",
         build->functions.count, build->changed, build->renamed);
  print_tally("Inlined", build->inlined, "call");
  print_tally("Promoted", build->promoted, "target");
  print_tally("Left alone", build->refused, "call");
  for (Reason reason = 0; reason <= REASON_COUNT; reason++)
    if (build->by_reason[reason].calls)
      printf("           %6" PRIu32 " %s, %" PRIu32 " hot\n", build->by_reason[reason].calls,
             reason < REASON_COUNT ? reason_code(reason) : "other", build->by_reason[reason].hot);
}

/* Returns the number of rows to print. */
static uint32_t print_title(const Report *report, const char *title, uint32_t count) {
  uint32_t rows = report_rows(report, count);
  if (rows < count)
    printf("\n%s (%" PRIu32 " of %" PRIu32 ")\n", title, rows, count);
  else if (count)
    printf("\n%s\n", title);
  return rows;
}

static void print_call(const Report *report, const Outcome *outcome) {
  const Decision *decision = outcome->decision;
  printf("  %10" PRIu64 "  %s: '%s' %s %s '%s'", outcome->count,
         place_label(&report->listing->arena, decision->place),
         label(report, decision->callee->function), advice_verb(decision),
         decision->is_promotion ? "in" : "into", label(report, decision->visit->function));
  if (decision->callee->parent->parent)
    printf(" through '%s'", label(report, decision->callee->parent->function));
  if (outcome->contexts > 1)
    printf(", and in %" PRIu32 " more context%s", outcome->contexts - 1,
           plural(outcome->contexts - 1));
  puts(outcome->count < report->build->hot_count ? " (not hot)" : "");
}

static void print_refusal(Report *report, const Outcome *outcome) {
  Advice advice = actions_advise(&report->plan, outcome);
  print_call(report, outcome);
  printf("%14sWhy: %s\n%14sFix: %s\n", "", advice.why, "", advice.remedy);
}

/* One function at its cap can fill the list, so each reason that has a hot call gets a row. */
static void print_left_alone(Report *report, bool lists_all) {
  const Outcomes *calls = lists_all ? &report->build->left_alone : &report->plan.fixable;
  bool is_shown[REASON_COUNT + 1] = {0};
  uint32_t rows = print_title(
      report, lists_all ? "Hottest calls left alone" : "Hottest calls left alone that have a fix",
      calls->count);
  for (uint32_t i = 0; i < rows; i++) {
    print_refusal(report, calls->items[i]);
    is_shown[calls->items[i]->decision->reason] = true;
  }
  const char *title = "\nHottest call left alone for each other reason\n";
  for (uint32_t i = rows; i < calls->count; i++) {
    const Outcome *outcome = calls->items[i];
    if (is_shown[outcome->decision->reason] || outcome->count < report->build->hot_count)
      continue;
    fputs(title, stdout);
    title = "";
    print_refusal(report, outcome);
    is_shown[outcome->decision->reason] = true;
  }
}

static void print_done(const Report *report) {
  const Outcomes *calls = &report->build->done;
  uint32_t rows = print_title(report, "Hottest calls inlined and promoted", calls->count);
  for (uint32_t i = 0; i < rows; i++)
    print_call(report, calls->items[i]);
}

static void print_others(const Report *report) {
  Arena *arena = &report->listing->arena;
  uint32_t rows = print_title(report, "Hottest decisions of other transformations",
                              report->build->others.count);
  for (uint32_t i = 0; i < rows; i++) {
    const OtherDecision *decision = report->build->others.items[i];
    printf("  %10" PRIu64 "  %s: %s of '%s' %s in '%s'\n%14sWhy: %s\n", decision->count,
           place_label(arena, decision->place), text_printable(arena, decision->action),
           text_printable(arena, decision->subject), decision->done ? "done" : "not done",
           label(report, decision->visit->function), "", records_explain(arena, decision));
  }
}

static void print_edited(const Report *report) {
  const Build *build = report->build;
  VEC(const Function *) edited = {0};
  for (uint32_t i = 0; i < build->functions.count; i++) {
    const Visit *origin = function_origin(build->functions.items[i]);
    if (origin->stale || origin->profiled_as != origin->function)
      vec_push(&report->listing->arena, &edited, build->functions.items[i]);
  }
  uint32_t rows = print_title(report, "Changed and renamed functions", edited.count);
  if (rows)
    printf("  %10s %10s  function\n", "recovered", "lost");
  for (uint32_t i = 0; i < rows; i++) {
    const Visit *origin = function_origin(edited.items[i]);
    if (build->has_samples)
      printf("  %10" PRIu64 " %10" PRIu64, edited.items[i]->samples.recovered,
             edited.items[i]->samples.lost);
    else
      printf("  %10s %10s", "-", "-");
    printf("  %s", label(report, origin->function));
    if (origin->profiled_as != origin->function)
      printf(", profiled as %s", label(report, origin->profiled_as));
    putchar('\n');
  }
}

static void print_budgets(const Report *report) {
  const Build *build = report->build;
  uint32_t rows = print_title(report, "Hottest functions, with sizes in IR instructions",
                              build->functions.count);
  if (rows)
    printf("  %10s %7s %7s %10s %5s %7s %8s %11s  function\n", "samples", "before", "after",
           "budget", "used", "inlined", "promoted", "over budget");
  for (uint32_t i = 0; i < rows; i++) {
    const Function *function = build->functions.items[i];
    const Visit *sized = function_budgeted(function);
    if (build->has_samples)
      printf("  %10" PRIu64, total_as_count(fates_sum(function->samples)));
    else
      printf("  %10s", "-");
    if (sized->budget)
      printf(" %7" PRIu64 " %7" PRIu64 " %10" PRIu64 " %4" PRIu64 "%%", sized->size_before,
             sized->size_after, sized->budget, count_scale(sized->spent, 100, sized->budget));
    else
      printf(" %7s %7s %10s %5s", "-", "-", "-", "-");
    printf(" %7" PRIu32 " %8" PRIu32 " %11" PRIu32 "  %s\n", function->inlined, function->promoted,
           function->over_budget, label(report, sized->function));
  }
}

void report_print_text(Report *report, bool lists_all) {
  print_findings(report);
  print_actions(report);
  print_summary(report);
  print_left_alone(report, lists_all);
  print_done(report);
  print_others(report);
  print_edited(report);
  print_budgets(report);
}
