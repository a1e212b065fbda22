#include "tools/afdo/accuracy/annotator.h"

#include "profile/formats/formats.h"
#include "support/file.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

/* The blocks stay as they are, and get their inferred counts without any allowance for other work.
 */
static const char COUNTS_ALONE[] = "afdo-load<inliner=none;unsampled=cold;disable=memop-size>";

typedef enum Scratch { MERGED_TRUTH, FLAT_PROFILE, BITCODE, COUNTS, SCRATCH_COUNT } Scratch;

static const char *scratch_path(const Annotator *annotator, Scratch file) {
  static const char *const NAMES[] = {"truth.profdata", "flat.afdo", "unit.bc", "counts"};
  return arena_printf(annotator->arena, "%s/%s", annotator->folder, NAMES[file]);
}

static void add_words(Arena *arena, Words *command, const char *const *words) {
  for (; *words; words++)
    vec_push(arena, command, *words);
}

#define ADD_WORDS(arena, command, ...)                                                             \
  add_words(arena, command, (const char *const[]){__VA_ARGS__, NULL})

/* The error is what the program said, from its first complaint on. */
static bool run_tool(Arena *arena, const Words *command, Str *printed, Error *error) {
  int status;
  if (!process_capture(arena, command, printed, &status, error))
    return false;
  if (status == 0)
    return true;
  const char *said = strstr(printed->data, "error: ");
  while (said && said > printed->data && said[-1] != '\n')
    said--;
  said = said ? said : printed->data;
  return fail(error, "%s failed: %.*s", command->items[0], (int)strcspn(said, "\n"), said);
}

static bool find_tool(const Annotator *annotator, const char *name, const char **path,
                      Error *error) {
  Arena *arena = annotator->arena;
  const Llvm *llvm = annotator->llvm;
  *path = process_find_program(arena, arena_printf(arena, "%s/%s", llvm->tools, name));
  if (!*path)
    *path = process_find_program(arena, arena_printf(arena, "%s-%u", name, llvm->major));
  return *path || fail(error, "found no %s of LLVM %u, in %s or as %s-%u", name, llvm->major,
                       llvm->tools, name, llvm->major);
}

/* Merging lets the user give a raw profile too. */
static bool prepare_truth(const Annotator *annotator, Error *error) {
  Arena *arena = annotator->arena;
  const char *merged = scratch_path(annotator, MERGED_TRUTH);
  if (access(annotator->truth, R_OK) != 0)
    return fail_errno(error, annotator->truth, "open");
  Words merge = {0}, show = {0};
  ADD_WORDS(arena, &merge, annotator->profdata, "merge", "-o", merged);
  words_add(arena, &merge, "--weighted-input=1,%s", annotator->truth);
  ADD_WORDS(arena, &show, annotator->profdata, "show", merged);
  Str printed;
  if (!run_tool(arena, &merge, &printed, error) || !run_tool(arena, &show, &printed, error))
    return fail_within(error, "%s is not an instrumentation profile that LLVM %u reads",
                       annotator->truth, annotator->llvm->major);
  if (str_contains(printed, "Total functions: 0\n"))
    return fail(error, "%s has no functions", annotator->truth);
  return str_contains(printed, "Instrumentation level: IR") ||
         fail(error,
              "%s is a front-end profile, which counts regions of source and not blocks; build "
              "with -fprofile-generate in place of -fprofile-instr-generate",
              annotator->truth);
}

/* LLVM's loader finds the samples of an inlinee by inlining it again, even from another module. So
 * that it loses none, it is given each function's contexts added up. */
static bool prepare_profile(Annotator *annotator, Error *error) {
  Profile profile = {0};
  bool read = profile_read(&profile, annotator->profile, &(Selection){.kind_only = true}, error);
  annotator->has_probes = profile.kind.probes;
  profile_free(&profile);
  if (!read || !annotator->with_llvm_loader)
    return read;
  Words flatten = {0};
  ADD_WORDS(annotator->arena, &flatten, annotator->profdata, "merge", "--sample", "--extbinary",
            "--convert-sample-profile-layout=flat", "-o", scratch_path(annotator, FLAT_PROFILE));
  words_add(annotator->arena, &flatten, "--weighted-input=1,%s", annotator->profile);
  Str printed;
  return run_tool(annotator->arena, &flatten, &printed, error);
}

static Words opt_command(const Annotator *annotator, Arena *arena, const char *passes,
                         const char *input) {
  Words command = {0};
  vec_push(arena, &command, annotator->opt);
  words_add(arena, &command, "-load-pass-plugin=%s", annotator->plugin);
  words_add(arena, &command, "-passes=%s", passes);
  ADD_WORDS(arena, &command, "-disable-output", file_absolute(arena, input));
  return command;
}

/* A profile fits only the very CFG that was instrumented, and the passes that lead to it differ
 * between versions and levels. So opt is asked for them. */
static bool choose_passes(Annotator *annotator, Error *error) {
  Arena *arena = annotator->arena;
  Words command = opt_command(annotator, arena,
                              arena_printf(arena, "default<%s>", annotator->level), "/dev/null");
  ADD_WORDS(arena, &command, "-print-pipeline-passes", "-disable-pipeline-verification",
            "-disable-preinline", "-pgo-kind=pgo-instr-use-pipeline");
  words_add(arena, &command, "-profile-file=%s", scratch_path(annotator, MERGED_TRUTH));
  Str rest;
  if (!run_tool(arena, &command, &rest, error))
    return false;
  Str start = str_take_until(&rest, "afdo-probes,"), early = str_take_until(&rest, "afdo-load,");
  Str late = str_take_until(&rest, "pgo-instr-use,");
  if (!rest.length)
    return fail(error, "%s has a pipeline that afdo does not know", annotator->opt);
  const char *both = arena_printf(arena, "%.*safdo-mark,%.*s", STR_ARG(start), STR_ARG(early));
  const char *dump = arena_printf(arena, "afdo-counts<%s>", scratch_path(annotator, COUNTS));
  annotator->true_passes =
      arena_printf(arena, "%s%.*sfunction(instnamer),pgo-instr-use,%s", both, STR_ARG(late), dump);
  annotator->inferring_passes = arena_printf(
      arena, "%s%s,%s", both, annotator->with_llvm_loader ? "sample-profile" : COUNTS_ALONE, dump);
  return true;
}

bool annotator_start(Annotator *annotator, Error *error) {
  /* Left over from a build, it would reach the run that must have no sample profile. */
  unsetenv("AFDO_PROFILE");
  char *folder = file_temporary_pattern(annotator->arena);
  if (!mkdtemp(folder))
    return fail_errno(error, folder, "create");
  annotator->folder = folder;
  return installation_part(annotator->arena, annotator->llvm, "afdo.so", &annotator->plugin,
                           error) &&
         find_tool(annotator, "opt", &annotator->opt, error) &&
         find_tool(annotator, "llvm-profdata", &annotator->profdata, error) &&
         prepare_truth(annotator, error) && prepare_profile(annotator, error) &&
         choose_passes(annotator, error);
}

void annotator_finish(Annotator *annotator) {
  if (!annotator->folder)
    return;
  for (Scratch file = MERGED_TRUTH; file < SCRATCH_COUNT; file++)
    unlink(scratch_path(annotator, file));
  rmdir(annotator->folder);
}

/* The last of each flag wins, so the job writes none of its own files. */
static bool compile(Arena *arena, const Words *job, const char *output, Error *error) {
  Words command = {0};
  for (uint32_t i = 0; i < job->count; i++) {
    Str word = str_from(job->items[i]);
    if (str_is(word, "-dependency-file") || str_is(word, "-opt-record-file"))
      i++;
    else if (!str_starts_with(word, "-emit-") && !str_is(word, "-S"))
      vec_push(arena, &command, job->items[i]);
  }
  ADD_WORDS(arena, &command, "-emit-llvm-bc", "-disable-llvm-passes", "-o", output);
  Str printed;
  return run_tool(arena, &command, &printed, error);
}

static bool count_truly(const Annotator *annotator, Arena *arena, const char *bitcode,
                        ModuleCounts *counts, Error *error) {
  Words command = opt_command(annotator, arena, annotator->true_passes, bitcode);
  words_add(arena, &command, "-pgo-test-profile-file=%s", scratch_path(annotator, MERGED_TRUTH));
  vec_push(arena, &command, "-pgo-view-raw-counts=text");
  Str printed;
  return run_tool(arena, &command, &printed, error) &&
         block_counts_read(arena, scratch_path(annotator, COUNTS), counts, error) &&
         block_counts_take_raw(arena, counts, printed, error);
}

static bool infer(const Annotator *annotator, Arena *arena, const char *bitcode,
                  ModuleCounts *counts, Error *error) {
  Words command = opt_command(annotator, arena, annotator->inferring_passes, bitcode);
  words_add(arena, &command, "-afdo-profile=%s", annotator->profile);
  if (annotator->with_llvm_loader) {
    words_add(arena, &command, "-sample-profile-file=%s", scratch_path(annotator, FLAT_PROFILE));
    vec_push(arena, &command, "-disable-sample-loader-inlining");
    /* The plugin turns this on, and LLVM by itself does so only for probes. */
    if (!annotator->has_probes)
      vec_push(arena, &command, "-use-iterative-bfi-inference=false");
  }
  Str printed;
  return run_tool(arena, &command, &printed, error) &&
         block_counts_read(arena, scratch_path(annotator, COUNTS), counts, error);
}

bool annotator_run(const Annotator *annotator, Arena *arena, const Unit *unit, ModuleCounts *truth,
                   ModuleCounts *inferred, Error *error) {
  const char *bitcode = unit->job.count ? scratch_path(annotator, BITCODE) : unit->name;
  return ((!unit->job.count || compile(arena, &unit->job, bitcode, error)) &&
          count_truly(annotator, arena, bitcode, truth, error) &&
          infer(annotator, arena, bitcode, inferred, error)) ||
         fail_within(error, "%s", unit->name);
}
