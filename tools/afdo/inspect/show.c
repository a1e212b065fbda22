#include "tools/afdo/inspect/show.h"

#include "profile/analysis/copies.h"

#include <inttypes.h>
#include <stdio.h>

static void show_overview(Listing *listing, const FunctionTotals *totals) {
  Arena *arena = &listing->arena;
  Overview overview = {rank_functions(arena, totals, listing->limit),
                       rank_contexts(arena, totals, listing->limit),
                       rank_calls(arena, totals, listing->limit)};
  (listing->as_json ? show_overview_json : show_overview_text)(listing, totals, &overview);
}

static void show_function(Listing *listing, const FunctionTotals *totals,
                          const FunctionSamples *function, Calls callers) {
  Arena arena = {0};
  FunctionView view = {.function = function,
                       .callers = callers,
                       .contexts = rank_contexts_of(&arena, function, listing->limit),
                       .tree = call_tree(&arena, function, listing->limit),
                       .values = function_values(&arena, function)};
  function_blocks(&arena, totals, function, false, &view.blocks);
  function_calls(&arena, totals, function, &view.calls);
  (listing->as_json ? show_function_json : show_function_text)(listing, totals, &view);
  arena_free(&arena);
}

static void show_functions(Listing *listing, const FunctionTotals *totals,
                           RankedFunctions functions) {
  uint32_t matches = functions.count;
  if (functions.count > listing->limit)
    functions.count = listing->limit;
  if (listing->as_json) {
    json_number(&listing->json, "matches", matches);
    json_open(&listing->json, "functions", '[');
  } else if (matches > 1) {
    printf("%" PRIu32 " functions match; the hottest %" PRIu32
           " follow. A symbol or a GUID selects one.\n",
           matches, functions.count);
  }
  const Calls *callers = rank_callers(&listing->arena, totals, &functions, listing->limit);
  for (uint32_t i = 0; i < functions.count; i++) {
    if (!listing->as_json && matches > 1)
      putchar('\n');
    show_function(listing, totals, functions.items[i], callers[i]);
  }
  if (listing->as_json)
    json_close(&listing->json, ']');
}

static bool show(Listing *listing, Profile *profile, ShowRequest request, Error *error) {
  names_recover(profile);
  profile_remove_copies(profile);
  if (request.pprof)
    return show_pprof(listing, profile, request, error);
  FunctionTotals totals = function_totals_make(&listing->arena, profile);
  RankedFunctions found = {0};
  if (request.function && !names_find(&listing->names, &totals, request.function, &found, error))
    return fail_within(error, "%s", request.path);
  if (request.folded) {
    show_folded(listing, profile, &found);
    return true;
  }
  if (listing->as_json) {
    json_open(&listing->json, NULL, '{');
    show_summary_json(listing, &totals);
  }
  if (request.function)
    show_functions(listing, &totals, found);
  else
    show_overview(listing, &totals);
  if (listing->as_json)
    listing_close_object(listing);
  return true;
}

int show_run(Listing *listing, ShowRequest request) {
  listing_start(listing);
  Profile profile = {0};
  Error error;
  bool done = profile_read(&profile, console_input_path(request.path), NULL, &error) &&
              show(listing, &profile, request, &error);
  profile_free(&profile);
  return listing_finish(listing, done ? NULL : &error);
}
