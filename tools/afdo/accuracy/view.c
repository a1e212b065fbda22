#include "tools/afdo/accuracy/view.h"

#include <inttypes.h>
#include <stdio.h>

static void print_blocks(Listing *listing, const BlockOverlap *overlap) {
  puts(overlap->blocks.count ? "\nWorst blocks, with their shares of the program\n"
                               "      true  inferred  probe  place and function"
                             : "\nNo block differs.");
  for (uint32_t i = 0; i < overlap->blocks.count; i++) {
    const BlockRow *row = &overlap->blocks.items[i];
    printf("  %7.3f%%  %7.3f%%  %5" PRIu32 "  %.*s", 100 * row->share[SIDE_TRUE],
           100 * row->share[SIDE_INFERRED], row->block->probe, STR_ARG(row->function->file));
    if (row->block->line)
      printf(":%" PRIu32, row->block->line);
    printf("  %s\n", names_label(&listing->names, &row->function->symbol));
  }
}

static void print_functions(Listing *listing, const BlockOverlap *overlap) {
  if (overlap->functions.count)
    puts("\nFunctions that lower the first figure most\n"
         "      loss    within      true  inferred  function");
  for (uint32_t i = 0; i < overlap->functions.count; i++) {
    const FunctionRow *row = &overlap->functions.items[i];
    printf("  %7.3f%%  %7.3f%%  %7.3f%%  %7.3f%%  %s\n", 100 * row->loss, 100 * row->within,
           100 * row->share[SIDE_TRUE], 100 * row->share[SIDE_INFERRED],
           names_label(&listing->names, &row->function->symbol));
  }
}

void accuracy_print_text(Listing *listing, const BlockOverlap *overlap) {
  printf("%7.3f%% overlap within functions; %.3f%% if the inferred counts weight them\n"
         "%7.3f%% overlap over the whole program\n\n"
         "Compared: functions %" PRIu32 ", blocks %" PRIu32 "\n",
         100 * overlap->by_function[SIDE_TRUE], 100 * overlap->by_function[SIDE_INFERRED],
         100 * overlap->whole_program, overlap->function_count, overlap->block_count);
  if (overlap->unmatched_count)
    printf("Left out, for want of true counts: functions %" PRIu32
           ", with %.3f%% of the inferred counts, such as %s\n",
           overlap->unmatched_count, 100 * overlap->unmatched_share,
           names_label(&listing->names, &overlap->hottest_unmatched->symbol));
  print_blocks(listing, overlap);
  print_functions(listing, overlap);
}

static void open_row(Listing *listing, const PairedFunction *function,
                     const double share[SIDE_COUNT]) {
  Json *json = &listing->json;
  json_open(json, NULL, '{');
  names_json(&listing->names, json, &function->symbol);
  json_text(json, "file", function->file);
  json_fraction(json, "true_share", share[SIDE_TRUE]);
  json_fraction(json, "inferred_share", share[SIDE_INFERRED]);
}

void accuracy_print_json(Listing *listing, const BlockOverlap *overlap) {
  Json *json = &listing->json;
  json_open(json, NULL, '{');
  json_fraction(json, "by_function", overlap->by_function[SIDE_TRUE]);
  json_fraction(json, "by_function_inferred_weights", overlap->by_function[SIDE_INFERRED]);
  json_fraction(json, "whole_program", overlap->whole_program);
  json_number(json, "compared_functions", overlap->function_count);
  json_number(json, "compared_blocks", overlap->block_count);
  json_number(json, "unmatched_functions", overlap->unmatched_count);
  json_fraction(json, "unmatched_share", overlap->unmatched_share);
  json_open(json, "blocks", '[');
  for (uint32_t i = 0; i < overlap->blocks.count; i++) {
    const BlockRow *row = &overlap->blocks.items[i];
    open_row(listing, row->function, row->share);
    json_number(json, "line", row->block->line);
    json_number(json, "probe", row->block->probe);
    json_number(json, "true_count", row->block->count[SIDE_TRUE]);
    json_number(json, "inferred_count", row->block->count[SIDE_INFERRED]);
    listing_close_object(listing);
  }
  json_close(json, ']');
  json_open(json, "functions", '[');
  for (uint32_t i = 0; i < overlap->functions.count; i++) {
    const FunctionRow *row = &overlap->functions.items[i];
    open_row(listing, row->function, row->share);
    json_fraction(json, "within", row->within);
    json_fraction(json, "loss", row->loss);
    listing_close_object(listing);
  }
  json_close(json, ']');
  json_close(json, '}');
}
