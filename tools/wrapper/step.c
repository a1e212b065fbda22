#include "tools/wrapper/step.h"

#include "support/file.h"
#include "support/path.h"
#include "support/text.h"
#include "tools/wrapper/depfile.h"

#include <errno.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

bool step_has_argument(const Step *step, const char *word) {
  for (char **argument = step->arguments; *argument; argument++)
    if (strcmp(*argument, word) == 0)
      return true;
  return false;
}

void step_tell(const Step *step, Entry kind, const char *format, ...) {
  va_list arguments;
  va_start(arguments, format);
  const char *text = arena_vprintf(step->arena, format, arguments);
  va_end(arguments);
  Error error;
  if (step->journal && !journal_add(step->journal, kind, text, &error))
    exit(step_fail(&error));
  if (!step->journal && kind == ENTRY_NOTE)
    fprintf(stderr, "afdo: note: %s\n", text_printable(step->arena, str_from(text)));
}

void step_tell_path(const Step *step, Entry kind, const char *path) {
  step_tell(step, kind, "%s", path_from(step->arena, step->folder, path));
}

void step_tell_of_own_flags(const Step *step) {
  step_tell(step, ENTRY_LEFT_ALONE,
            "the build has flags of its own for afdo or for LLVM's PGO; leave them out, or record "
            "that build with 'afdo record'");
}

int step_fail(const Error *error) {
  fprintf(stderr, "afdo: error: %s\n", error->message);
  return EXIT_FAILURE;
}

/* The folder of a file, which need not exist itself. */
static const char *true_folder(const Step *step, const char *file) {
  char path[PATH_MAX];
  const char *folder = path_parent(step->arena, path_from(step->arena, step->folder, file));
  return folder && realpath(folder, path) ? arena_printf(step->arena, "%s", path) : step->folder;
}

static const char *find_profile_from(Arena *arena, const char *folder) {
  for (; folder; folder = path_parent(arena, folder)) {
    const char *path = path_from(arena, folder, DEFAULT_PROFILE);
    if (access(path, F_OK) == 0)
      return path;
  }
  return NULL;
}

FlagRequest step_request(const Step *step, Compiler compiler, const char *near) {
  Arena *arena = step->arena;
  FlagRequest request = {
      .compiler = compiler, .line_tables = true, .splits = true, .for_wrapper = true};
  const char *project = near ? true_folder(step, near) : step->folder, *found = NULL;
  bool applies = step->mode == MODE_ON || step->mode == MODE_NO_LTO;
  if (applies && !step->named_profile) {
    found = find_profile_from(arena, project);
    found = found ? found : find_profile_from(arena, step->folder);
  }
  request.profile = !applies || found ? found : step->named_profile;
  /* The link knows only its working folder, so the profile must be found from above that. */
  vec_push(arena, &request.roots,
           step->root
               ? step->root
               : path_common(arena, step->folder, found ? path_parent(arena, found) : project));
  return request;
}

bool step_all_flags(const Step *step, const FlagRequest *request, Words *flags, Error *error) {
  CompileFlags made;
  if (!compile_flags_make(step->arena, request, &made, error))
    return false;
  *flags = made.compile;
  for (uint32_t i = 0; i < made.link.count; i++)
    vec_push(step->arena, flags, made.link.items[i]);
  return true;
}

Words step_command(const Step *step, const char *compiler, const Words *flags) {
  Words command = {0};
  if (step->cache)
    vec_push(step->arena, &command, step->cache);
  vec_push(step->arena, &command, compiler);
  for (uint32_t i = 0; i < flags->count; i++)
    vec_push(step->arena, &command, flags->items[i]);
  for (char **argument = step->arguments; *argument; argument++)
    vec_push(step->arena, &command, *argument);
  return command;
}

int step_become(const Step *step, Words command) {
  vec_push(step->arena, &command, NULL);
  execvp(command.items[0], (char **)command.items);
  int status = errno == ENOENT ? 127 : 126; /* as a shell has it */
  Error error;
  fail_errno(&error, command.items[0], "run");
  step_fail(&error);
  return status;
}

int step_pass_on(const Step *step) {
  return step_become(step, step_command(step, step->program, &(Words){0}));
}

bool step_lists_profile(const Step *step) {
  return !step->journal || step->kind == TOOL_OUR_CLANG;
}

int step_compile(const Step *step, Words command, const char *depfile, const char *profile,
                 const char *last_lines) {
  if (!depfile)
    return step_become(step, command);
  int status;
  Error error;
  if (!process_run(&command, (Streams){0}, &status, &error) ||
      (!status && access(depfile, F_OK) == 0 &&
       !depfile_extend(step->arena, depfile, profile, last_lines, &error)))
    return step_fail(&error);
  return status;
}
