/* The wrapper for C and C++.
 *
 * Unless the project has its own LTO, a build with a profile gets ThinLTO, in fat objects. Those
 * are ordinary objects too. So ar, nm, any linker and a later build without afdo can read them, and
 * a link that fails with LTO can be made without. */
#include "support/path.h"
#include "support/text.h"
#include "tools/wrapper/clang_work.h"
#include "tools/wrapper/outer_cache.h"

#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

typedef struct ClangStep {
  Step *step;
  Step asked; /* before any change of ours */
  Compiler compiler;
  bool replaces; /* it is not the compiler that the build names */
  ClangWork work;
} ClangStep;

/* --- Choosing the compiler --- */

/* LLVM's own folder has clang-N and clang++, but no clang++-N. */
static const char *find_plus_plus(Arena *arena, const char *clang) {
  const char *name = path_name(clang);
  int folder = (int)(name - clang);
  const char *versioned =
      arena_printf(arena, "%.*sclang++%s", folder, clang, name + strlen("clang"));
  return access(versioned, X_OK) == 0 ? versioned
                                      : arena_printf(arena, "%.*sclang++", folder, clang);
}

static bool find_any_clang(const Step *step, Compiler *compiler, Error *error) {
  const Llvm *llvm;
  for (unsigned i = 0; (llvm = installation_llvm(i)); i++) {
    const char *clang = compiler_find_clang(step->arena, llvm);
    if (!clang)
      continue;
    if (strstr(path_name(step->program), "++"))
      clang = find_plus_plus(step->arena, clang);
    *compiler = (Compiler){.kind = COMPILER_CLANG, .program = clang, .llvm = llvm};
    return true;
  }
  return fail(error, "there is no clang that afdo was built for (%s); install one, as clang-%u",
              installation_versions(step->arena), installation_llvm(0)->major);
}

/* A compiler from elsewhere, or with a specs file, may have its own target or libraries. */
static bool is_replaceable(Step *step) {
  for (char **argument = step->arguments; *argument; argument++)
    if (str_starts_with(str_from(*argument), "-specs") ||
        str_starts_with(str_from(*argument), "--specs"))
      return false;
  const char *found = process_find_program(step->arena, step->program);
  char target[PATH_MAX];
  if (!found || !realpath(found, target))
    return false;
  if (tool_kind(target) == TOOL_CACHE) { /* one of ccache's links */
    step->cache = arena_printf(step->arena, "%s", target);
    return true;
  }
  return path_is_within(found, "/usr/bin") || path_is_within(found, "/bin") ||
         path_is_within(target, "/usr/bin");
}

/* Asking GCC for its version would cost every step a process. */
static bool may_be_clang(const Step *step) {
  const char *found = process_find_program(step->arena, step->program);
  char target[PATH_MAX];
  return step->kind == TOOL_CLANG || !found || !realpath(found, target) ||
         !path_is_within(target, "/usr/bin") || strstr(path_name(target), "clang");
}

static bool choose_compiler(ClangStep *clang, Error *error) {
  Step *step = clang->step;
  if (step->kind == TOOL_OUR_CLANG)
    return find_any_clang(step, &clang->compiler, error);
  if (may_be_clang(step) && compiler_identify(step->arena, step->program, &clang->compiler, error))
    return true;
  if (!is_replaceable(step))
    return fail(error,
                "%s is no clang that afdo was built for (%s), and is not replaced, as it may have "
                "a target or libraries of its own; build with CC=afdo-clang CXX=afdo-clang++",
                step->program, installation_versions(step->arena));
  clang->replaces = true;
  return find_any_clang(step, &clang->compiler, error);
}

static bool has_argument(const Step *step, const char *word) {
  for (char **argument = step->arguments; *argument; argument++)
    if (strcmp(*argument, word) == 0)
      return true;
  return false;
}

/* For GCC, CMake precompiles a header with -include of that very header. clang's driver would load
 * the last build's result in its place, and the new file would depend on the one that it replaces.
 */
static void hide_includes_from_driver(Arena *arena, Words *arguments) {
  for (uint32_t i = 0; i + 1 < arguments->count; i++)
    if (strcmp(arguments->items[i], "-include") == 0 &&
        strcmp(arguments->items[i + 1], "-Xclang") != 0) {
      vec_insert(arena, arguments, i + 1, "-Xclang");
      vec_insert(arena, arguments, i, "-Xclang");
      i += 3;
    }
}

/* The project has kept clear of its own compiler's warnings, not of this one's. A stripped program
 * could not be recorded. */
static void adapt_arguments(const ClangStep *clang) {
  Step *step = clang->step;
  Words adapted = {0};
  if (clang->replaces) {
    vec_push(step->arena, &adapted, "-Wno-unknown-warning-option");
    vec_push(step->arena, &adapted, "-Wno-ignored-optimization-argument");
  }
  for (char **argument = step->arguments; *argument; argument++) {
    Str word = str_from(*argument);
    bool is_passed_on = argument > step->arguments && str_starts_with(str_from(argument[-1]), "-X");
    bool strips = str_is(word, "-s") || str_is(word, "-Wl,-s") || str_is(word, "-Wl,--strip-all");
    if (is_passed_on ||
        !((clang->replaces && str_is(word, "-Werror")) || (step->mode == MODE_RECORD && strips)))
      vec_push(step->arena, &adapted, *argument);
  }
  if (clang->replaces && (has_argument(step, "c-header") || has_argument(step, "c++-header")))
    hide_includes_from_driver(step->arena, &adapted);
  vec_push(step->arena, &adapted, NULL);
  step->arguments = (char **)adapted.items;
}

static int run_plainly(const ClangStep *clang) {
  Words flags = {0};
  if (clang->replaces && clang->work.links && clang->work.lto != LTO_NONE && clang->work.suits_lld)
    vec_push(clang->step->arena, &flags, "-fuse-ld=lld"); /* GNU ld may lack LLVM's plugin */
  return step_become(clang->step, step_command(clang->step, clang->compiler.program, &flags));
}

/* --- Flags --- */

/* Below the project's folder, each file keeps its place for a debugger that is started there. */
static void add_compile_folder(const ClangStep *clang, const FlagRequest *request, Words *flags) {
  const Step *step = clang->step;
  const char *source = clang->work.sources.items[0], *root = request->roots.items[0];
  if (root[1] && path_is_within(step->folder, root) && *source != '/' &&
      !str_starts_with(str_from(source), "../"))
    words_add(step->arena, flags, "-fdebug-compilation-dir=%s",
              path_tail(step->arena, step->folder, root));
}

static bool make_command(const ClangStep *clang, const FlagRequest *request, Words *command,
                         Error *error) {
  Arena *arena = clang->step->arena;
  CompileFlags made;
  if (!compile_flags_make(arena, request, &made, error))
    return false;
  Words flags = {0};
  vec_push(arena, &flags, "-Qunused-arguments");
  if (clang->work.sources.count) {
    for (uint32_t i = 0; i < made.compile.count; i++)
      vec_push(arena, &flags, made.compile.items[i]);
    add_compile_folder(clang, request, &flags);
  }
  bool takes_link_flags = clang->work.links && (clang->work.suits_lld || request->lto == LTO_NONE);
  for (uint32_t i = 0; takes_link_flags && i < made.link.count; i++)
    vec_push(arena, &flags, made.link.items[i]);
  *command = step_command(clang->step, clang->compiler.program, &flags);
  return true;
}

static FlagRequest request_for(const ClangStep *clang) {
  const ClangWork *work = &clang->work;
  const Step *step = clang->step;
  FlagRequest request =
      step_request(step, clang->compiler, work->sources.count ? work->sources.items[0] : NULL);
  if (!work->sources.count)
    request.profile = NULL; /* each object names its own */
  request.recordable = step->mode == MODE_RECORD && work->is_static;
  bool may_add_lto = work->lto == LTO_NONE && step->mode == MODE_ON &&
                     !has_argument(step, "-fno-lto") && (!work->links || work->suits_lld);
  bool compiles_with_lto = may_add_lto && request.profile && work->optimizes;
  /* Objects that the same command links are seen by nobody else. */
  request.fat = work->links ? may_add_lto && clang_work_has_fat_input(work) : compiles_with_lto;
  request.lto = compiles_with_lto || request.fat ? LTO_THIN : work->lto;
  return request;
}

/* --- Running --- */

static void tell_of_work(const ClangStep *clang) {
  const Step *step = clang->step;
  const ClangWork *work = &clang->work;
  for (uint32_t i = 0; work->optimizes && i < work->sources.count; i++)
    step_tell_path(step, ENTRY_COMPILED, work->sources.items[i]);
  if (work->sources.count && !work->optimizes)
    step_tell(step, ENTRY_UNOPTIMIZED,
              "C or C++ was compiled without optimisation; add -O2 to CFLAGS and CXXFLAGS, or "
              "configure with -DCMAKE_BUILD_TYPE=Release or --buildtype=release");
  if (clang->replaces && work->optimizes && step->journal)
    step_tell(step, ENTRY_NOTE, "%s stands in for %s, which cannot load the plugin",
              path_name(clang->compiler.program), path_name(step->program));
  if (work->output)
    step_tell_path(step, ENTRY_MADE, work->output);
  for (uint32_t i = 0; step->root && i < work->inputs.count; i++) {
    const char *input = work->inputs.items[i];
    struct stat status;
    if ((*input != '/' || (step->root[1] && path_is_within(input, step->root))) &&
        stat(input, &status) == 0 && status.st_mtime < step->since)
      step_tell_path(step, ENTRY_OLD_INPUT, input);
  }
}

static Str first_error(Str printed) {
  Str first = text_take_line(&printed);
  for (Str line = first; printed.length || line.length; line = text_take_line(&printed))
    if (str_contains(line, "error"))
      return line;
  return first;
}

/* The LTO was our idea, so it must not break a link that works without. */
static int link_with_added_lto(const ClangStep *clang, FlagRequest request, Words command) {
  Step *step = clang->step;
  Str printed;
  int status;
  Error error;
  if (!process_capture(step->arena, &command, &printed, &status, &error))
    return step_fail(&error);
  if (!status) {
    fwrite(printed.data, 1, printed.length, stderr);
    return status;
  }
  request.lto = LTO_NONE;
  request.fat = false;
  if (!make_command(clang, &request, &command, &error) ||
      !process_run(&command, (Streams){0}, &status, &error))
    return step_fail(&error);
  if (!status)
    step_tell(step, ENTRY_NOTE, "%s is linked without LTO, since that failed: %.*s",
              clang->work.output, STR_ARG(first_error(printed)));
  return status;
}

static int run_with_plugin(const ClangStep *clang) {
  Step *step = clang->step;
  const ClangWork *work = &clang->work;
  FlagRequest request = request_for(clang);
  if (!work->optimizes && request.lto == LTO_NONE && !request.recordable)
    return run_plainly(clang);
  if (step->journal && work->links && !work->suits_lld &&
      (work->lto != LTO_NONE || clang_work_has_fat_input(work)))
    step_tell(step, ENTRY_NOTE,
              "the build has its own linker or linker script, so the profile inlines no calls "
              "between files");
  Words command;
  Error error;
  if (!make_command(clang, &request, &command, &error))
    return step_fail(&error);
  if (work->links && request.lto != work->lto)
    return link_with_added_lto(clang, request, command);
  bool lists = request.profile && step_lists_profile(step);
  return step_compile(step, command, lists ? work->depfile : NULL, request.profile, "");
}

int wrap_clang(Step *step) {
  ClangStep clang = {.step = step, .asked = *step};
  Error error;
  if (!choose_compiler(&clang, &error)) {
    if (step->kind == TOOL_OUR_CLANG || (!step->journal && step->mode != MODE_OFF))
      return step_fail(&error);
    step_tell(step, ENTRY_LEFT_ALONE, "%s", error.message);
    return step_pass_on(&clang.asked);
  }
  if (clang_work_is_probe(step->folder, step->arguments))
    return run_plainly(&clang);
  adapt_arguments(&clang);
  ClangJobs jobs;
  if (!clang_jobs_list(step->arena, clang.compiler.program, step->arguments, &jobs, &error)) {
    if (!clang.replaces)
      return run_plainly(&clang);
    step_tell(step, ENTRY_LEFT_ALONE, "%s ran itself, as clang refuses its arguments: %s",
              step->program, jobs.diagnostics.count ? jobs.diagnostics.items[0] : error.message);
    return step_pass_on(&clang.asked);
  }
  clang.work = clang_work_of(step->arena, &jobs);
  if (clang.work.preprocessed && clang.work.output && outer_cache_is_parent(step->arena))
    return outer_cache_preprocess(step, clang.compiler, &clang.work);
  if (clang.work.has_own_profile) {
    step_tell_of_own_flags(step);
    return run_plainly(&clang);
  }
  if (!clang.work.sources.count && !clang.work.links)
    return run_plainly(&clang);
  tell_of_work(&clang);
  return step->mode == MODE_OFF ? run_plainly(&clang) : run_with_plugin(&clang);
}
