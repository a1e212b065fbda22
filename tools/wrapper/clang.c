/* The wrapper for C and C++.
 *
 * Unless the project has its own LTO, a build with a profile gets ThinLTO, in fat objects. Those
 * are ordinary objects too. So ar, nm, any linker and a later build without afdo can read them, and
 * a link that fails with LTO can be made without. */
#include "support/path.h"
#include "support/text.h"
#include "tools/wrapper/clang_work.h"
#include "tools/wrapper/outer_cache.h"
#include "tools/wrapper/stand_in.h"

#include <stdio.h>
#include <sys/stat.h>

typedef struct ClangStep {
  Step *step;
  Step asked; /* before any change of ours */
  Compiler compiler;
  bool replaces; /* it is not the compiler that the build names */
  ClangWork work;
} ClangStep;

/* For wherever we choose lld. Its --gc-sections would drop a section that is reached only through
 * __start_NAME, which GNU ld keeps. */
static const char KEEP_NAMED_SECTIONS[] = "-Wl,-z,nostart-stop-gc";

static int run_plainly(const ClangStep *clang) {
  Words flags = {0};
  if (clang->replaces && clang->work.links && clang->work.lto != LTO_NONE &&
      clang->work.suits_lld) {
    vec_push(clang->step->arena, &flags, "-fuse-ld=lld"); /* GNU ld may lack LLVM's plugin */
    vec_push(clang->step->arena, &flags, KEEP_NAMED_SECTIONS);
  }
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
    if (!step_try_plugin(clang->step, &clang->compiler, made.plugin, error))
      return false;
    for (uint32_t i = 0; i < made.compile.count; i++)
      vec_push(arena, &flags, made.compile.items[i]);
    add_compile_folder(clang, request, &flags);
  }
  bool takes_link_flags = clang->work.links && (clang->work.suits_lld || request->lto == LTO_NONE);
  for (uint32_t i = 0; takes_link_flags && i < made.link.count; i++)
    vec_push(arena, &flags, made.link.items[i]);
  if (takes_link_flags && request->lto != LTO_NONE)
    vec_push(arena, &flags, KEEP_NAMED_SECTIONS);
  *command = step_command(clang->step, clang->compiler.program, &flags);
  return true;
}

/* Outside `afdo optimize`, a user may record it on another machine. */
static bool is_beyond_training(const ClangStep *clang) {
  return clang->step->journal && clang->step->mode == MODE_RECORD && clang->work.is_foreign;
}

static FlagRequest request_for(const ClangStep *clang) {
  const ClangWork *work = &clang->work;
  const Step *step = clang->step;
  FlagRequest request =
      step_request(step, clang->compiler, work->sources.count ? work->sources.items[0] : NULL);
  if (!work->sources.count)
    request.profile = NULL; /* each object names its own */
  request.recordable = step->mode == MODE_RECORD && work->is_static && !is_beyond_training(clang);
  bool may_add_lto = work->lto == LTO_NONE && step->mode == MODE_ON &&
                     !step_has_argument(step, "-fno-lto") && (!work->links || work->suits_lld);
  bool compiles_with_lto = may_add_lto && request.profile && work->optimizes;
  /* A later build gives these objects to the compiler that we stand in for. */
  bool replaces_lto = clang->replaces && work->lto != LTO_NONE;
  /* Objects that the same command links are seen by nobody else. */
  request.fat = work->links
                    ? (may_add_lto || replaces_lto) && work->has_fat_input && !work->rewritten_input
                    : compiles_with_lto || replaces_lto;
  request.lto = may_add_lto && (compiles_with_lto || request.fat) ? LTO_THIN : work->lto;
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
  if (is_beyond_training(clang))
    step_tell(step, ENTRY_NOTE,
              "%s is for another processor, so --train cannot record it. Build it with afdo-clang, "
              "record it there with 'afdo record --raw', and convert that here",
              work->output);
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
  if (work->rewritten_input && step->mode == MODE_ON && (work->lto == LTO_NONE || clang->replaces))
    step_tell(step, ENTRY_NOTE,
              "%s is linked without its objects' LTO, since 'ld -r', objcopy or the like has "
              "rewritten %s",
              work->output, work->rewritten_input);
  if (!work->optimizes && request.lto == LTO_NONE && !request.recordable)
    return run_plainly(clang);
  if (step->journal && work->links && !work->suits_lld &&
      (work->lto != LTO_NONE || work->has_fat_input))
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

/* Without one it is only a question, such as -print-multiarch. */
static bool has_operand(const Step *step) {
  for (char **argument = step->arguments; *argument; argument++)
    if (**argument != '-')
      return true;
  return false;
}

int wrap_clang(Step *step) {
  ClangStep clang = {.step = step, .asked = *step};
  Error error;
  if (!stand_in_choose(step, &clang.compiler, &clang.replaces, &error)) {
    if (step->kind == TOOL_OUR_CLANG || (!step->journal && step->mode != MODE_OFF))
      return step_fail(&error);
    step_tell(step, ENTRY_LEFT_ALONE, "%s", error.message);
    return step_pass_on(&clang.asked);
  }
  if (clang_work_is_probe(step->folder, step->arguments))
    return run_plainly(&clang);
  stand_in_adapt_arguments(step, clang.replaces);
  ClangJobs jobs;
  if (!clang_jobs_list(step->arena, clang.compiler.program, step->arguments, &jobs, &error)) {
    if (!clang.replaces)
      return run_plainly(&clang);
    if (has_operand(step))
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
