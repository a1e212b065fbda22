#include "tools/afdo/accuracy/accuracy.h"

#include "support/file.h"
#include "tools/afdo/accuracy/block_overlap.h"
#include "tools/toolchain/bitcode.h"
#include "tools/toolchain/clang_jobs.h"
#include "tools/toolchain/compiler.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>

/* With more of the counts left out than this, the figures would describe some other program. */
static const double MAX_UNMATCHED_SHARE = 0.1;

typedef VEC(Unit) Units;

static bool list_bitcode(Annotator *annotator, char **paths, Units *units, Error *error) {
  for (; *paths; paths++) {
    InputFile file;
    if (!file_open(&file, *paths, error))
      return false;
    unsigned major = bitcode_llvm_major(file.bytes);
    file_close(&file);
    if (!major)
      return fail(error, "%s is not LLVM bitcode; to give a compile command, put -- before it",
                  *paths);
    if (units->items && annotator->llvm && annotator->llvm->major != major)
      return fail(error, "%s is from LLVM %u, and %s from LLVM %u", *paths, major,
                  units->items[0].name, annotator->llvm->major);
    annotator->llvm = installation_find_llvm(major);
    if (!annotator->llvm)
      return fail(error, "%s is from LLVM %u, and afdo was built for LLVM %s", *paths, major,
                  installation_versions(annotator->arena));
    vec_push(annotator->arena, units, (Unit){.name = *paths});
  }
  return true;
}

static bool compiles_source(const Words *job) {
  return words_have(job, "-cc1") && !words_have(job, "-E") && !words_have(job, "-emit-pch");
}

static const char *level_of(const Words *job) {
  const char *level = "O0";
  for (uint32_t i = 0; i < job->count; i++)
    if (str_starts_with(str_from(job->items[i]), "-O"))
      level = job->items[i] + 1;
  if (strcmp(level, "Og") == 0)
    return "O1";
  return strcmp(level, "Ofast") == 0 ? "O3" : level;
}

static bool list_jobs(Annotator *annotator, char **command, Units *units, Error *error) {
  Compiler compiler;
  ClangJobs jobs;
  if (!compiler_identify(annotator->arena, command[0], &compiler, error))
    return false;
  if (compiler.kind != COMPILER_CLANG)
    return fail(error, "%s is not clang; give its bitcode files instead", command[0]);
  if (!clang_jobs_list(annotator->arena, command[0], command + 1, &jobs, error))
    return false;
  for (uint32_t i = 0; i < jobs.all.count; i++) {
    const Words *job = &jobs.all.items[i];
    if (compiles_source(job))
      vec_push(annotator->arena, units, (Unit){job->items[job->count - 1], *job});
  }
  if (!units->count)
    return fail(error, "the command compiles no source file");
  annotator->llvm = compiler.llvm;
  if (!annotator->level)
    annotator->level = level_of(&units->items[0].job);
  return strcmp(annotator->level, "O0") != 0 ||
         fail(error, "the command does not optimise; give it the -O flag of the profiled builds");
}

static bool pair_units(Annotator *annotator, const Units *units, Pairing *pairing, Error *error) {
  bool done = annotator_start(annotator, error);
  for (uint32_t i = 0; done && i < units->count; i++) {
    Arena scratch = {0};
    ModuleCounts truth, inferred;
    done = annotator_run(annotator, &scratch, &units->items[i], &truth, &inferred, error);
    if (done)
      pairing_add(pairing, &truth, &inferred);
    arena_free(&scratch);
  }
  annotator_finish(annotator);
  return done;
}

static bool check_fit(Listing *listing, const Annotator *annotator, const BlockOverlap *overlap,
                      Error *error) {
  if (overlap->unmatched_share > MAX_UNMATCHED_SHARE)
    return fail(error,
                "%s does not fit this code: functions with %.1f%% of the inferred counts, such as "
                "%s, are missing from it or had another CFG. Build the instrumented program from "
                "the same source, paths and flags, with the plugin's probes=all and with "
                "-fprofile-generate -mllvm -disable-preinline",
                annotator->truth, 100 * overlap->unmatched_share,
                names_label(&listing->names, &overlap->hottest_unmatched->symbol));
  if (overlap->total[SIDE_TRUE] == 0)
    return fail(error, "%s has no counts for this code", annotator->truth);
  return overlap->total[SIDE_INFERRED] > 0 ||
         fail(error, "%s has no samples for this code", annotator->profile);
}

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

static void print_text(Listing *listing, const BlockOverlap *overlap) {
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

static void print_json(Listing *listing, const BlockOverlap *overlap) {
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

static bool measure(Listing *listing, Annotator *annotator, char **files, char **command,
                    Error *error) {
  Units units = {0};
  Pairing pairing = {.arena = &listing->arena};
  if (!(*files ? list_bitcode(annotator, files, &units, error)
               : list_jobs(annotator, command, &units, error)))
    return false;
  if (!annotator->level)
    annotator->level = "O2";
  if (!pair_units(annotator, &units, &pairing, error))
    return false;
  BlockOverlap overlap = block_overlap(&pairing, listing->limit);
  if (!check_fit(listing, annotator, &overlap, error))
    return false;
  (listing->as_json ? print_json : print_text)(listing, &overlap);
  return true;
}

int accuracy_run(Listing *listing, Annotator *annotator, char **files, char **command) {
  annotator->arena = &listing->arena;
  listing_start(listing);
  Error error;
  bool done = measure(listing, annotator, files, command, &error);
  return listing_finish(listing, done ? NULL : &error);
}
