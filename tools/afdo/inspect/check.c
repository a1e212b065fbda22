#include "tools/afdo/inspect/check.h"

#include "profile/analysis/copies.h"
#include "support/text.h"
#include "tools/afdo/inspect/binaries.h"

#include <inttypes.h>
#include <stdio.h>

/* Below this share, what is found is by chance: main, and some library's inline functions. */
static const double SAME_PROGRAM = 0.1;

static const char *const KINDS[] = {[FIT_SAME] = "same",
                                    [FIT_RENAMED] = "renamed",
                                    [FIT_STALE] = "stale",
                                    [FIT_MISSING] = "missing"};

typedef struct Check {
  CheckRequest *request;
  Binaries binaries;
  Profile profile;
  FunctionTotals totals;
  Fit fit;
  QualityVerdict verdict;
} Check;

static double share(const Check *check, Total samples) {
  return total_share(samples, check->totals.samples);
}

static bool fits(const Check *check) {
  return 100 * (double)check->fit.fitting >=
         check->request->min_fit * (double)check->totals.samples;
}

static bool passes(const Check *check) {
  return fits(check) && (!check->request->needs_enough || check->verdict.shortfall <= 1);
}

static bool is_foreign(const Check *check) {
  return share(check, check->fit.samples[FIT_MISSING]) > 1 - SAME_PROGRAM;
}

/* Any two programs have a main, and a small one may spend all its time there. */
static bool shares_only_main(const Check *check) {
  const Fit *fit = &check->fit;
  const FunctionFits *stale = &fit->functions[FIT_STALE];
  return !fit->fitting && stale->count == 1 &&
         stale->items[0].function->guid == name_guid(str_from("main"));
}

static void print_verdict(const Check *check) {
  double percent = 100 * share(check, check->fit.fitting);
  if (is_foreign(check))
    printf("This looks like another program's profile: %.1f%% of its samples are in functions that "
           "the\nbuild does not have. If they are in a library, name that with --binary too.\n",
           100 * share(check, check->fit.samples[FIT_MISSING]));
  else if (fits(check))
    printf("The profile fits: %.1f%% of its samples are of code that is the same in this build.\n",
           percent);
  else
    printf("Record the profile again: %.1f%% of its samples are of code that is the same in this\n"
           "build, and %g%% are asked for.\n",
           percent, check->request->min_fit);
  if (!is_foreign(check) && shares_only_main(check))
    puts("It may be another program's profile: only main is in both, and it differs.");
  if (!check->profile.kind.probes)
    puts("It is line-based and has no checksums, so only the functions' names were compared.");
  const Summary *summary = &check->profile.summary;
  printf("It has %s samples: %" PRIu64 ", and a hot block has %" PRIu64 " or more.\n",
         check->verdict.shortfall > 1 ? "too few" : "enough", summary->total_count,
         summary_hot_count(summary));
  if (check->verdict.shortfall > 1)
    printf("The run was too short: record one at least %" PRIu64
           " times as long, or merge that many.\n",
           check->verdict.shortfall);
  if (check->verdict.shortfall > 1 && !quality_is_known(check->profile.quality))
    puts("Counts from 'afdo record --exact' are right as they are.");
  if (check->verdict.lost_share > 0)
    printf("The samples of %.0f%% of the CPU time were lost.\n", 100 * check->verdict.lost_share);
}

static void print_functions(Check *check, FitKind kind, const char *title) {
  const FunctionFits *rows = &check->fit.functions[kind];
  Names *names = &check->request->listing.names;
  if (rows->count)
    printf("\n%s (%" PRIu32 ", with %.1f%% of the samples)\n", title, rows->count,
           100 * share(check, check->fit.samples[kind]));
  for (uint32_t i = 0; i < rows->count && i < check->request->listing.limit; i++) {
    const FunctionFit *row = &rows->items[i];
    printf("  %6.2f%%  %s", 100 * share(check, row->samples), names_label(names, row->function));
    if (kind == FIT_RENAMED)
      printf(" is now %s%s", names_label(names, &row->new_name),
             row->has_changed ? ", and has changed" : "");
    putchar('\n');
  }
}

static void print_paths(Check *check, const char *title, const BinaryNames *paths) {
  Listing *listing = &check->request->listing;
  if (paths->count)
    printf("\n%s (%" PRIu32 ")\n", title, paths->count);
  for (uint32_t i = 0; i < paths->count && i < listing->limit; i++)
    printf("  %s\n", text_printable(&listing->arena, str_from(paths->items[i])));
}

static void write_paths(Json *json, const char *key, const BinaryNames *paths) {
  json_open(json, key, '[');
  for (uint32_t i = 0; i < paths->count; i++)
    json_text(json, NULL, str_from(paths->items[i]));
  json_close(json, ']');
}

static void print_text(Check *check) {
  print_verdict(check);
  print_functions(check, FIT_STALE, "Stale: changed, so the compiler has to match their samples");
  print_functions(check, FIT_RENAMED, "Renamed");
  print_functions(check, FIT_MISSING, "Missing from the build");
  if (!check->binaries.has_folder)
    return;
  print_paths(check, "Binaries compared", &check->binaries.taken);
  print_paths(check,
              arena_printf(&check->request->listing.arena, "Passed over: stripped, or without %s",
                           binaries_need(&check->binaries)),
              &check->binaries.passed_over);
}

static void print_json(Check *check) {
  Listing *listing = &check->request->listing;
  Json *json = &listing->json;
  json_open(json, NULL, '{');
  json_bool(json, "passed", passes(check));
  json_fraction(json, "fit", share(check, check->fit.fitting));
  json_fraction(json, "min_fit", check->request->min_fit / 100);
  json_bool(json, "other_program", is_foreign(check));
  json_text(json, "kind", str_from(check->profile.kind.probes ? "probes" : "lines"));
  json_number(json, "samples", total_as_count(check->totals.samples));
  json_number(json, "hot_count", summary_hot_count(&check->profile.summary));
  json_bool(json, "enough_samples", check->verdict.shortfall <= 1);
  json_number(json, "shortfall", check->verdict.shortfall);
  quality_json(json, "quality", check->profile.quality);
  write_paths(json, "binaries", &check->binaries.taken);
  write_paths(json, "passed_over", &check->binaries.passed_over);
  for (FitKind kind = FIT_RENAMED; kind < FIT_KINDS; kind++) {
    const FunctionFits *rows = &check->fit.functions[kind];
    json_open(json, KINDS[kind], '{');
    json_fraction(json, "share", share(check, check->fit.samples[kind]));
    json_number(json, "count", rows->count);
    json_open(json, "functions", '[');
    for (uint32_t i = 0; i < rows->count && i < listing->limit; i++) {
      json_open(json, NULL, '{');
      names_json(&listing->names, json, rows->items[i].function);
      json_fraction(json, "share", share(check, rows->items[i].samples));
      if (kind == FIT_RENAMED) {
        json_text(json, "new_name", rows->items[i].new_name.name);
        json_bool(json, "changed", rows->items[i].has_changed);
      }
      listing_close_object(listing);
    }
    json_close(json, ']');
    json_close(json, '}');
  }
  json_close(json, '}');
}

static int check_profile(Check *check, const char *path) {
  Listing *listing = &check->request->listing;
  listing_start(listing);
  Error error;
  bool done = profile_read(&check->profile, console_input_path(path), NULL, &error);
  check->binaries =
      (Binaries){.arena = &listing->arena, .needs_probes = check->profile.kind.probes};
  done = done && binaries_open(&check->binaries, &check->request->binaries, &error);
  if (done) {
    names_recover(&check->profile);
    profile_remove_copies(&check->profile);
    check->totals = function_totals_make(&listing->arena, &check->profile);
    check->verdict = profile_judge(&check->profile);
    done = (check->totals.samples || fail(&error, "%s: all its counts are zero", path)) &&
           fit_measure(&listing->arena, &check->totals, &check->binaries.list, &check->fit, &error);
  }
  if (done)
    (listing->as_json ? print_json : print_text)(check);
  bool passed = done && passes(check);
  binaries_close(&check->binaries);
  profile_free(&check->profile);
  int status = listing_finish(listing, done ? NULL : &error);
  return passed ? status : EXIT_FAILED;
}

int check_run(CheckRequest *request, const char *path) {
  Check check = {.request = request};
  return check_profile(&check, path);
}
