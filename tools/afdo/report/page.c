/* The page's data is JSON inside page.html. Tables are arrays of rows, and each text is stored once
 * and referred to by its index, which keeps a large build's page small. */
#include "tools/afdo/report/page.h"

#include "profile/analysis/copies.h"
#include "support/text.h"
#include "tools/afdo/report/flame.h"

#include <stdio.h>
#include <string.h>
#include <sys/stat.h>

/* page.html, with the style and the scripts in it, before and after the data. */
extern const char PAGE_HEAD[], PAGE_TAIL[];

typedef struct Page {
  Report *report;
  Arena *arena;
  Json json;
  VEC(Str) texts;
  Map text_numbers; /* from 1, by hash */
} Page;

static void write_text(Page *page, const char *text) {
  MapValue *slot = map_slot(page->arena, &page->text_numbers, name_hash(str_from(text)));
  if (!slot->number) {
    vec_push(page->arena, &page->texts, str_from(text));
    slot->number = page->texts.count;
  }
  json_number(&page->json, NULL, slot->number - 1);
}

static void write_name(Page *page, const Symbol *symbol) {
  write_text(page, names_label(&page->report->listing->names, symbol));
}

/* The order of the cells is that of CALL in page.js. */
static void write_call(Page *page, const Outcome *outcome) {
  const Decision *decision = outcome->decision;
  Advice advice = actions_advise(&page->report->plan, outcome);
  json_open(&page->json, NULL, '[');
  json_number(&page->json, NULL, outcome->count);
  json_number(&page->json, NULL, advice.is_fixable);
  json_number(&page->json, NULL, flame_shade(outcome));
  write_name(page, decision->callee->function);
  write_name(page, decision->visit->function);
  write_name(page, decision->callee->parent->function);
  write_text(page, place_label(page->arena, decision->place));
  write_text(page, advice_verb(decision));
  write_text(page, advice.why);
  write_text(page, advice.remedy);
  json_close(&page->json, ']');
}

static void write_other(Page *page, const OtherDecision *decision) {
  json_open(&page->json, NULL, '[');
  json_number(&page->json, NULL, decision->count);
  write_text(page, text_printable(page->arena, decision->action));
  write_text(page, text_printable(page->arena, decision->subject));
  write_name(page, decision->visit->function);
  write_text(page, place_label(page->arena, decision->place));
  write_text(page, decision->done ? "done" : "not done");
  write_text(page, records_explain(page->arena, decision));
  json_close(&page->json, ']');
}

/* Likewise FUNCTION. */
static void write_function(Page *page, const Function *function) {
  const Visit *origin = function_origin(function), *sized = function_budgeted(function);
  Place place = origin->place.line ? origin->place : (Place){.file = origin->module->source};
  uint64_t numbers[] = {total_as_count(fates_sum(function->samples)),
                        function->samples.lost,
                        sized->size_before,
                        sized->size_after,
                        sized->budget,
                        sized->spent,
                        function->inlined,
                        function->promoted,
                        function->over_budget};
  json_open(&page->json, NULL, '[');
  write_name(page, origin->function);
  write_text(page, place_label(page->arena, place));
  write_text(page, build_function_state(function));
  write_text(page, stage_is_link(sized->module->stage) ? "link" : "compile");
  for (size_t i = 0; i < COUNT_OF(numbers); i++)
    json_number(&page->json, NULL, numbers[i]);
  json_close(&page->json, ']');
}

static void write_actions(Json *json, const Plan *plan) {
  json_open(json, "actions", '[');
  for (uint32_t i = 0; i < plan->actions.count; i++) {
    const Action *action = &plan->actions.items[i];
    json_open(json, NULL, '{');
    json_text(json, "stake", str_from(action->stake));
    json_text(json, "setting", str_from(action->setting));
    json_text(json, "why", str_from(action->why));
    json_text(json, "caveat", str_from(action->caveat));
    json_text(json, "tag", str_from(action->tag));
    json_number(json, "calls", action->calls);
    json_close(json, '}');
  }
  json_close(json, ']');
  json_text(json, "about_actions", str_from(plan->about));
}

/* One flat array, as flame.js reads it. */
static void write_frames(Page *page, const Flame *flame) {
  json_open(&page->json, "frames", '[');
  for (uint32_t i = 0; i < flame->count; i++) {
    const FlameFrame *frame = &flame->items[i];
    json_number(&page->json, NULL, frame->depth);
    write_name(page, frame->function);
    json_number(&page->json, NULL, frame->self);
    json_number(&page->json, NULL, frame->shade);
    json_signed(&page->json, NULL, frame->outcome ? (int64_t)frame->outcome->number : -1);
  }
  json_close(&page->json, ']');
}

static Buffer page_data(Report *report, const Flame *flame, const char *fault_or_null) {
  const Build *build = report->build;
  Buffer out = {.arena = &report->listing->arena};
  Page page = {.report = report, .arena = out.arena, .json.out = &out};
  json_open(&page.json, NULL, '{');
  report_summary_json(report, &page.json);
  write_actions(&page.json, &report->plan);
  if (fault_or_null)
    json_text(&page.json, "no_profile", str_from(fault_or_null));
  write_frames(&page, flame);
  json_open(&page.json, "calls", '[');
  for (uint32_t i = 0; i < build->outcomes.count; i++)
    write_call(&page, build->outcomes.items[i]);
  json_close(&page.json, ']');
  json_open(&page.json, "decisions", '[');
  for (uint32_t i = 0; i < build->others.count; i++)
    write_other(&page, build->others.items[i]);
  json_close(&page.json, ']');
  json_open(&page.json, "functions", '[');
  for (uint32_t i = 0; i < build->functions.count; i++)
    write_function(&page, build->functions.items[i]);
  json_close(&page.json, ']');
  json_open(&page.json, "texts", '[');
  for (uint32_t i = 0; i < page.texts.count; i++)
    json_text(&page.json, NULL, page.texts.items[i]);
  json_close(&page.json, ']');
  json_close(&page.json, '}');
  return out;
}

/* Inside a script element only '<' means anything to HTML, and JSON has it only in strings. */
static Str fill_page(Arena *arena, Buffer data) {
  Buffer html = {.arena = arena};
  buffer_text(&html, PAGE_HEAD);
  for (size_t i = 0; i < data.length; i++) {
    if (data.data[i] == '<')
      buffer_text(&html, "\\u003c");
    else
      buffer_byte(&html, data.data[i]);
  }
  buffer_text(&html, PAGE_TAIL);
  return buffer_contents(&html);
}

/* Verdicts laid over another profile's contexts would mislead. */
static bool read_profile(Arena *arena, const Module *module, const char *given, Profile *profile,
                         Error *error) {
  Str recorded = module->profile_path.length ? module->profile_path : module->profile;
  const char *path = given ? given : recorded.data;
  struct stat status;
  /* A record may name a pipe, and nobody writes to it now. */
  if (!given && stat(path, &status) == 0 && !S_ISREG(status.st_mode))
    return fail(error, "%s is not a regular file", path);
  InputFile file;
  if (!file_open(&file, path, error))
    return false;
  bool is_same =
      !module->digest.length || str_equal(module->digest, history_digest(arena, file.bytes));
  bool parsed = is_same && profile_parse(profile, path, &file, NULL, error);
  file_close(&file);
  if (parsed && !module->digest.length)
    is_same = summary_hot_count(&profile->summary) == module->hot_count;
  return is_same ? parsed : fail(error, "%s differs from the profile that the build used", path);
}

/* A profile with MD5 names borrows the names that the compiler knew. */
static void name_from_records(Profile *profile, const Profile *tree) {
  for (uint32_t i = 0; i < tree->symbols.count; i++) {
    const Symbol *symbol = tree->symbols.items[i];
    if (map_find(&profile->symbol_by_guid, symbol->guid))
      profile_symbol(profile, symbol->guid, symbol->name);
  }
}

bool page_write(Report *report, const char *path, const char *profile_or_null, Error *error) {
  Arena *arena = &report->listing->arena;
  const Build *build = report->build;
  Profile profile = {0};
  Flame flame;
  const char *fault = NULL;
  if (read_profile(arena, history_profile(&build->history), profile_or_null, &profile, error)) {
    names_recover(&profile);
    profile_remove_copies(&profile);
    name_from_records(&profile, &build->records->tree);
    if (!report->listing->names.mangled)
      names_prepare(&report->listing->names, &profile);
    flame = flame_of_profile(arena, build, &profile);
  } else {
    fault = text_printable(arena, str_from(error->message));
    console_warn("%s; the flame graph shows the records' own contexts; --profile names the profile",
                 fault);
    flame = flame_of_records(arena, build);
  }
  Str html = fill_page(arena, page_data(report, &flame, fault));
  profile_free(&profile);
  if (strcmp(path, "-") != 0)
    return file_write(path, html, error);
  fwrite(html.data, 1, html.length, stdout);
  return true;
}
