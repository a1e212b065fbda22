#include "tools/afdo/inspect/overlap.h"

#include "profile/analysis/overlap.h"
#include "support/text.h"

#include <inttypes.h>
#include <stdio.h>

static const char *const SIDES[] = {"first", "second"};

static void print_sets(const char *title, SetOverlap sets) {
  printf("  %-25s %7.3f%%  %" PRIu64 " in both, %" PRIu64 " only in the first, %" PRIu64
         " only in the second\n",
         title, 100 * set_overlap_share(sets), sets.both, sets.only[0], sets.only[1]);
}

static void print_llvm(const LlvmOverlap *llvm) {
  printf("\nAs llvm-profdata measures it\n  %-25s %7.3f%%\n", "Whole-program similarity",
         100 * llvm->similarity);
  printf("  %-25s %7.3f%%  depends on scale; %.3f%% only in the first, %.3f%% only in the second\n",
         "Sample overlap", 100 * llvm->sample_overlap,
         100 * total_share(llvm->unique_samples[0], llvm->samples[0]),
         100 * total_share(llvm->unique_samples[1], llvm->samples[1]));
  print_sets("Function overlap", llvm->entries);
  print_sets("Hot-function overlap", llvm->hot_entries);
  print_sets("Hot-block overlap", llvm->hot_blocks);
}

static void print_functions(Listing *listing, const Overlap *overlap) {
  puts(overlap->functions.count ? "\nFunctions that differ most\n"
                                  "  difference     first    second    within  function"
                                : "\nNo function differs.");
  for (uint32_t i = 0; i < overlap->functions.count; i++) {
    const FunctionOverlap *row = &overlap->functions.items[i];
    printf("  %9.3f%%  %7.3f%%  %7.3f%%  ", 100 * row->difference, 100 * row->share[0],
           100 * row->share[1]);
    if (row->changed || row->share[0] == 0 || row->share[1] == 0)
      printf("%8s", row->changed ? "changed" : "-");
    else
      printf("%7.3f%%", 100 * row->alike);
    printf("  %s\n", names_label(&listing->names, row->function));
  }
}

static void print_text(Listing *listing, const Overlap *overlap, const char *const paths[2]) {
  if (overlap->same_layout)
    printf("%.3f%% alike; %.3f%% with each function's contexts added up\n\n", 100 * overlap->alike,
           100 * overlap->by_function);
  else
    printf("%.3f%% alike, with each function's contexts added up, since the layouts differ\n\n",
           100 * overlap->alike);
  for (int i = 0; i < 2; i++) {
    const FunctionTotals *totals = &overlap->totals[i];
    printf("  %-6s  %s: %s layout, samples %" PRIu64 ", functions %" PRIu32 ", contexts %" PRIu64
           "\n",
           SIDES[i], text_printable(&listing->arena, str_from(paths[i])),
           function_totals_layout(totals), total_as_count(totals->samples), totals->function_count,
           totals->context_count);
  }
  if (overlap->changed_count)
    printf("\nThe code has changed: the checksums differ for %" PRIu32 " of the functions, with "
           "%.3f%% of the first\nprofile and %.3f%% of the second. Their samples count as "
           "different.\n",
           overlap->changed_count, 100 * overlap->changed_share[0],
           100 * overlap->changed_share[1]);
  if (overlap->has_llvm)
    print_llvm(&overlap->llvm);
  print_functions(listing, overlap);
}

static void sets_json(Json *json, const char *key, SetOverlap sets) {
  json_open(json, key, '{');
  json_fraction(json, "overlap", set_overlap_share(sets));
  json_number(json, "both", sets.both);
  json_number(json, "only_first", sets.only[0]);
  json_number(json, "only_second", sets.only[1]);
  json_close(json, '}');
}

static void llvm_json(Json *json, const LlvmOverlap *llvm) {
  json_open(json, "llvm", '{');
  json_fraction(json, "similarity", llvm->similarity);
  json_fraction(json, "sample_overlap", llvm->sample_overlap);
  for (int i = 0; i < 2; i++) {
    json_open(json, SIDES[i], '{');
    json_number(json, "samples", total_as_count(llvm->samples[i]));
    json_fraction(json, "unique_share", total_share(llvm->unique_samples[i], llvm->samples[i]));
    json_close(json, '}');
  }
  sets_json(json, "functions", llvm->entries);
  sets_json(json, "hot_functions", llvm->hot_entries);
  sets_json(json, "hot_blocks", llvm->hot_blocks);
  json_close(json, '}');
}

static void functions_json(Listing *listing, const Overlap *overlap) {
  Json *json = &listing->json;
  json_open(json, "functions", '[');
  for (uint32_t i = 0; i < overlap->functions.count; i++) {
    const FunctionOverlap *row = &overlap->functions.items[i];
    json_open(json, NULL, '{');
    names_json(&listing->names, json, row->function);
    json_fraction(json, "difference", row->difference);
    json_fraction(json, "first_share", row->share[0]);
    json_fraction(json, "second_share", row->share[1]);
    json_fraction(json, "within", row->alike);
    json_bool(json, "changed", row->changed);
    listing_close_object(listing);
  }
  json_close(json, ']');
}

static void print_json(Listing *listing, const Overlap *overlap, const char *const paths[2]) {
  Json *json = &listing->json;
  json_open(json, NULL, '{');
  json_fraction(json, "alike", overlap->alike);
  json_fraction(json, "alike_by_function", overlap->by_function);
  json_bool(json, "same_layout", overlap->same_layout);
  json_number(json, "changed_functions", overlap->changed_count);
  for (int i = 0; i < 2; i++) {
    const FunctionTotals *totals = &overlap->totals[i];
    json_open(json, SIDES[i], '{');
    json_text(json, "path", str_from(paths[i]));
    json_text(json, "layout", str_from(function_totals_layout(totals)));
    json_number(json, "samples", total_as_count(totals->samples));
    json_number(json, "functions", totals->function_count);
    json_number(json, "contexts", totals->context_count);
    json_fraction(json, "changed_share", overlap->changed_share[i]);
    json_close(json, '}');
  }
  if (overlap->has_llvm)
    llvm_json(json, &overlap->llvm);
  else
    json_null(json, "llvm");
  functions_json(listing, overlap);
  json_close(json, '}');
}

int overlap_run(Listing *listing, const char *const paths[2]) {
  listing_start(listing);
  Profile profiles[2] = {0};
  Overlap overlap;
  Error error;
  bool done = true;
  for (int i = 0; done && i < 2; i++) {
    done = profile_read(&profiles[i], console_input_path(paths[i]), NULL, &error);
    names_recover(&profiles[i]);
  }
  done =
      done && profile_overlap(&listing->arena, profiles, paths, listing->limit, &overlap, &error);
  if (done)
    (listing->as_json ? print_json : print_text)(listing, &overlap, paths);
  profile_free(&profiles[0]);
  profile_free(&profiles[1]);
  return listing_finish(listing, done ? NULL : &error);
}
