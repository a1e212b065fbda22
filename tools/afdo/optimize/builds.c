#include "tools/afdo/optimize/builds.h"

#include "support/file.h"
#include "support/path.h"
#include "support/text.h"
#include "tools/afdo/output/console.h"
#include "tools/afdo/report/build.h"
#include "tools/record/preload.h"
#include "tools/toolchain/compiler.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

/* Shares of the samples. The profile is fresh, so any that are not applied are of code that was not
 * compiled again. */
static const double LEAST_APPLIED = 0.05, WELL_APPLIED = 0.9;

/* Some file systems keep only whole seconds, and all take them from the coarse clock. */
static time_t await_next_second(void) {
  struct timespec start, now;
  clock_gettime(CLOCK_REALTIME, &start);
  do {
    nanosleep(&(struct timespec){.tv_nsec = 10000000}, NULL);
    clock_gettime(CLOCK_REALTIME_COARSE, &now);
  } while (now.tv_sec == start.tv_sec || now.tv_sec == start.tv_sec - 1);
  return now.tv_sec;
}

static const char *records_folder(const Workshop *workshop) {
  const char *users = getenv("AFDO_REPORT_DIR");
  return users && *users ? file_absolute(workshop->arena, users)
                         : workshop_path(workshop, "records");
}

static bool has_clang(Arena *arena) {
  for (unsigned i = 0; installation_llvm(i); i++)
    if (compiler_find_clang(arena, installation_llvm(i)))
      return true;
  return false;
}

/* CC is split at spaces, and Make and the shell read more into other characters. */
static bool suits_cc(const char *path) {
  return !strpbrk(path, " \t\n\"#$&'()*;<>?[\\`|");
}

static bool add_interception(const Workshop *workshop, Words *variables, Error *error) {
  Arena *arena = workshop->arena;
  const char *library;
  char self[PATH_MAX], *preload;
  if (!realpath("/proc/self/exe", self))
    return fail_errno(error, "/proc/self/exe", "read");
  const char *tools = path_parent(arena, self), *wrapper = path_from(arena, tools, WRAPPER_NAME);
  if (access(wrapper, X_OK) != 0)
    return fail_errno(error, wrapper, "open this part of afdo");
  if (!installation_part(arena, NULL, "afdo-intercept.so", &library, error) ||
      !preload_library(arena, library, &preload, error))
    return false;
  vec_push(arena, variables, preload);
  words_add(arena, variables, WRAPPER_VARIABLE "=%s", wrapper);
  if (suits_cc(tools) && has_clang(arena))
    words_add(arena, variables, CC_VARIABLE "=%s", path_from(arena, tools, "afdo-clang"));
  return true;
}

/* For build tools that the preloaded library does not know. These files are our own work, and if
 * the build does not replace them they do deserve to look old. */
static void backdate_outputs(const WrappedBuild *build) {
  const Words *made = &build->journal.entries[ENTRY_MADE];
  const struct timespec times[] = {{.tv_nsec = UTIME_OMIT}, {.tv_sec = 1}};
  for (uint32_t i = 0; i < made->count; i++)
    if (file_is_newer(made->items[i], build->since))
      utimensat(AT_FDCWD, made->items[i], times, 0);
}

const char *build_cleaning_advice(const Workshop *workshop) {
  static const struct {
    const char *tool, *command;
  } CLEANERS[] = {{"cargo", "cargo clean --release"},
                  {"dub", "dub clean"},
                  {"cmake", "cmake --build FOLDER --target clean"},
                  {"meson", "meson compile -C FOLDER --clean"},
                  {"ninja", "ninja -C FOLDER clean"},
                  {"", "make clean"}};
  if (workshop->request->clean)
    return "give --clean a command that removes more, such as 'make distclean'";
  size_t i = 0;
  while (!strstr(workshop->request->build, CLEANERS[i].tool))
    i++;
  return arena_printf(workshop->arena,
                      "add --clean with a command that cleans, such as --clean '%s'",
                      CLEANERS[i].command);
}

/* Each sentence is printed once, though every build repeats it. */
static void pass_on(Workshop *workshop, const WrappedBuild *build, Entry kind) {
  const Words *sentences = &build->journal.entries[kind];
  for (uint32_t i = 0; i < sentences->count; i++) {
    if (words_have(&workshop->said, sentences->items[i]))
      continue;
    vec_push(workshop->arena, &workshop->said, sentences->items[i]);
    fprintf(stderr, "afdo: %s: %s\n", kind == ENTRY_NOTE ? "note" : "warning",
            text_printable(workshop->arena, str_from(sentences->items[i])));
  }
}

static bool check_compiled(Workshop *workshop, const WrappedBuild *build, Error *error) {
  const Words *entries = build->journal.entries;
  if (entries[ENTRY_COMPILED].count)
    return true;
  pass_on(workshop, build, ENTRY_UNOPTIMIZED);
  if (entries[ENTRY_LEFT_ALONE].count || entries[ENTRY_UNOPTIMIZED].count)
    return fail(error, "the wrappers could not apply afdo to any file of the build");
  return fail(error,
              "the build did not recompile, or did not use the wrappers. If it was up to date, %s. "
              "If it ran a compiler, have it run afdo-clang, afdo-clang++ or 'afdo-wrap COMPILER' "
              "instead, with the environment that it is given",
              build_cleaning_advice(workshop));
}

bool build_run(Workshop *workshop, WrapperMode mode, const WrappedBuild *before,
               WrappedBuild *build, Error *error) {
  Arena *arena = workshop->arena;
  const OptimizeRequest *request = workshop->request;
  const char *journal = workshop_path(workshop, "journal");
  Words variables = {0};
  if (!add_interception(workshop, &variables, error) || !file_write(journal, str_from(""), error))
    return false;
  /* There may be nothing to clean yet, and what was not cleaned is found out later. */
  if (request->clean && !workshop_run("--clean", request->clean, (Words){0}, error) &&
      workshop_may_go_on(error))
    console_warn("%s", error->message);
  build->since = await_next_second();
  if (!workshop_may_go_on(error))
    return false;
  if (before)
    backdate_outputs(before);
  bool applies = mode == MODE_ON || mode == MODE_NO_LTO;
  words_add(arena, &variables, MODE_VARIABLE "=%s", wrapper_mode_name(mode));
  words_add(arena, &variables, PROFILE_VARIABLE "=%s", applies ? workshop->profile : "");
  words_add(arena, &variables, JOURNAL_VARIABLE "=%s", journal);
  words_add(arena, &variables, ROOT_VARIABLE "=%s", workshop->root);
  words_add(arena, &variables, RECORDS_VARIABLE "=%s", records_folder(workshop));
  words_add(arena, &variables, SINCE_VARIABLE "=%lld", (long long)build->since);
  if (applies) { /* a hit would write no record of the plugin's work */
    vec_push(arena, &variables, "CCACHE_RECACHE=1");
    vec_push(arena, &variables, "SCCACHE_RECACHE=1");
  }
  Error failure;
  bool has_worked = workshop_run("the build", request->build, variables, &failure);
  if (!journal_read(arena, journal, &build->journal, error))
    return false;
  pass_on(workshop, build, ENTRY_NOTE);
  pass_on(workshop, build, ENTRY_LEFT_ALONE);
  if (!has_worked)
    return fail(error, "%s", failure.message);
  return workshop_may_go_on(error) && check_compiled(workshop, build, error);
}

static bool check_records(const Workshop *workshop, const WrappedBuild *build,
                          const Records *records, Error *error) {
  Arena *arena = workshop->arena;
  InputFile file;
  if (!file_open(&file, workshop->profile, error))
    return false;
  Build sum = build_add_up(arena, records, history_digest(arena, file.bytes));
  file_close(&file);
  double share = total_share(sum.applied + sum.recovered, sum.total);
  if (share < LEAST_APPLIED)
    return fail(
        error,
        "the profile was not applied: the files that were compiled again have %.1f%% of its "
        "samples; %s",
        100 * share, build_cleaning_advice(workshop));
  uint32_t files = build->journal.entries[ENTRY_COMPILED].count;
  printf(
      "The profile was applied: %.1f%% of its samples, in %u file%s. Calls inlined: %u. Promoted: "
      "%u.\n",
      100 * share, files, files == 1 ? "" : "s", sum.inlined.calls, sum.promoted.calls);
  fflush(stdout);
  if (share < WELL_APPLIED)
    console_warn("the other samples are of code that was not compiled again; %s",
                 build_cleaning_advice(workshop));
  return true;
}

bool build_check_profile(const Workshop *workshop, const WrappedBuild *build, Error *error) {
  Records records = {0};
  bool is_applied = records_read(&records, records_folder(workshop), error)
                        ? check_records(workshop, build, &records, error)
                        : fail_within(error, "the profile was not applied");
  profile_free(&records.tree);
  return is_applied;
}
