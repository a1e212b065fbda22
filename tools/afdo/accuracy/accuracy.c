#include "support/file.h"
#include "tools/afdo/accuracy/annotator.h"
#include "tools/afdo/accuracy/view.h"
#include "tools/toolchain/bitcode.h"
#include "tools/toolchain/clang_jobs.h"
#include "tools/toolchain/compiler.h"

#include <getopt.h>
#include <string.h>

enum { DEFAULT_ROWS = 10 };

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
    if (annotator->llvm && annotator->llvm->major != major)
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

/* `files` and `command` end with NULL, and one of them is empty. */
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
  (listing->as_json ? accuracy_print_json : accuracy_print_text)(listing, &overlap);
  return true;
}

static int parse_options(const Command *command, int argc, char **argv, Listing *listing,
                         Annotator *annotator) {
  static const struct option OPTIONS[] = {LISTING_OPTIONS,
                                          {"truth", required_argument, NULL, 't'},
                                          {"loader", required_argument, NULL, 'l'},
                                          {"help", no_argument, NULL, 'h'},
                                          {0}};
  for (int option, status; (option = getopt_long(argc, argv, ":hO:", OPTIONS, NULL)) != -1;) {
    if (option == 't') {
      annotator->truth = optarg;
    } else if (option == 'l') {
      annotator->with_llvm_loader = strcmp(optarg, "llvm") == 0;
      if (!annotator->with_llvm_loader && strcmp(optarg, "afdo") != 0)
        return usage_error(command, "--loader is afdo or llvm, not '%s'", optarg);
    } else if (option == 'O') {
      if (strlen(optarg) != 1 || !strchr("123sz", *optarg))
        return usage_error(command, "-O is 1, 2, 3, s or z, not '%s'", optarg);
      annotator->level = arena_printf(annotator->arena, "O%s", optarg);
    } else if (!listing_option(listing, command, option, argv, &status)) {
      return status;
    }
  }
  return annotator->truth ? GO_ON
                          : usage_error(command, "name the instrumentation profile with --truth");
}

static int run(const Command *command, int argc, char **argv) {
  /* getopt would mix the compile command with the operands. */
  int own = 1;
  while (own < argc && strcmp(argv[own], "--") != 0)
    own++;
  char **compile = argv + own + (own < argc);
  argv[own] = NULL;

  Listing listing = {0};
  Annotator annotator = {.arena = &listing.arena};
  int status = parse_options(command, own, argv, &listing, &annotator);
  if (status == GO_ON && optind == own)
    status = usage_error(command, "name the sample profile");
  if (status == GO_ON && (optind + 1 < own) == (*compile != NULL))
    status = usage_error(command, "give either bitcode files, or -- and a compile command");
  if (status != GO_ON) {
    arena_free(&listing.arena);
    return status;
  }
  annotator.profile = argv[optind];
  listing_start(&listing, DEFAULT_ROWS);
  Error error;
  bool done = measure(&listing, &annotator, argv + optind + 1, compile, &error);
  return listing_finish(&listing, done ? NULL : &error);
}

const Command ACCURACY_COMMAND = {
    "accuracy",
    "compare a profile's block counts with instrumentation's",
    "Usage: afdo accuracy --truth COUNTS [OPTION]... PROFILE -- CLANG ARGUMENT...\n"
    "       afdo accuracy --truth COUNTS [OPTION]... PROFILE BITCODE...\n"
    "\n"
    "Compares the block counts that the optimiser gets from PROFILE with the true ones of the\n"
    "same run, and lists the worst blocks. The code is that of a compile command, which writes\n"
    "nothing, or of files from 'clang -O2 -c -emit-llvm -Xclang -disable-llvm-passes'.\n"
    "\n"
    "      --truth COUNTS   the .profraw or .profdata file of a build like the example's\n"
    "      --loader L       who infers the counts: afdo (the default) or llvm\n"
    "  -O LEVEL             that of the instrumented build (the command's, or 2)\n"
    "      --top N          the blocks and functions to list, or 'all' (10)\n" LISTING_HELP "\n"
    "Example: flags=\"-O2 $(afdo flags --option probes=all clang-22)\"\n"
    "         clang-22 $flags app.c -o app && afdo record -o app.afdo -- ./app\n"
    "         clang-22 $flags -fprofile-generate -mllvm -disable-preinline app.c -o counting\n"
    "         LLVM_PROFILE_FILE=app.profraw ./counting\n"
    "         afdo accuracy --truth app.profraw app.afdo -- clang-22 $flags app.c\n",
    run,
};
