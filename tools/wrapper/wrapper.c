#include "tools/wrapper/wrapper.h"

#include "support/file.h"
#include "support/path.h"
#include "tools/wrapper/step.h"

#include <stdio.h>
#include <stdlib.h>

enum { WRONG_USAGE = 2 };

const char *wrapper_mode_name(WrapperMode mode) {
  static const char *const NAMES[MODE_COUNT] = {
      [MODE_ON] = "on", [MODE_NO_LTO] = "no-lto", [MODE_RECORD] = "record", [MODE_OFF] = "off"};
  return NAMES[mode];
}

bool wrapper_is_named(const char *program) {
  ToolKind kind = tool_kind(program);
  return kind == TOOL_OUR_CLANG || kind == TOOL_OUR_LDC ||
         strcmp(path_name(program), WRAPPER_NAME) == 0;
}

/* An empty variable is an unset one. */
static const char *variable(Arena *arena, const char *name) {
  const char *value = getenv(name);
  return value && *value ? arena_printf(arena, "%s", value) : NULL;
}

static bool read_environment(Step *step, Error *error) {
  Arena *arena = step->arena;
  const char *mode = variable(arena, MODE_VARIABLE), *since = variable(arena, SINCE_VARIABLE);
  while (mode && step->mode < MODE_COUNT && strcmp(mode, wrapper_mode_name(step->mode)) != 0)
    step->mode++;
  if (step->mode == MODE_COUNT)
    return fail(error, "the variable " MODE_VARIABLE " is on, off, record or no-lto, not '%s'",
                mode);
  step->mode_text = mode;
  step->folder = file_absolute(arena, ".");
  step->named_profile = variable(arena, PROFILE_VARIABLE);
  step->journal = variable(arena, JOURNAL_VARIABLE);
  step->root = variable(arena, ROOT_VARIABLE);
  step->since = since ? strtoll(since, NULL, 10) : 0;
  return true;
}

/* What the compiler starts in its turn, as rustc starts cc to link, is no step of the build. */
static void leave_children_alone(const Step *step) {
  setenv(MODE_VARIABLE, wrapper_mode_name(MODE_OFF), true);
  if (step->mode == MODE_RECORD)
    unsetenv(PROFILE_VARIABLE);
  unsetenv(WRAPPER_VARIABLE);
  unsetenv(JOURNAL_VARIABLE);
}

/* A cache must see the flags that we add, so it goes between us and the compiler. It may stand in
 * front of the compiler, or be a link that has the compiler's name. */
static void take_command(Step *step, char **command) {
  while (command[1] && strcmp(path_name(command[0]), WRAPPER_NAME) == 0)
    command++;
  if (tool_kind(command[0]) == TOOL_CACHE && command[1] && tool_kind(command[1]) != TOOL_OTHER)
    step->cache = *command++;
  step->program = command[0];
  step->arguments = command + 1;
  step->kind = tool_kind(step->program);
}

static int wrap(Step *step) {
  switch (step->kind) {
  case TOOL_GCC:
  case TOOL_CLANG:
  case TOOL_OUR_CLANG:
    return wrap_clang(step);
  case TOOL_RUSTC:
    return wrap_rustc(step);
  case TOOL_LDC:
  case TOOL_OUR_LDC:
    return wrap_ldc(step);
  default:
    return step_pass_on(step);
  }
}

int wrapper_main(int argc, char **argv) {
  if (strcmp(path_name(argv[0]), WRAPPER_NAME) == 0 && (argc < 2 || argv[1][0] == '-')) {
    bool asks = argc == 2 && strcmp(argv[1], "--help") == 0;
    fputs("Usage: " WRAPPER_NAME " [ccache | sccache] COMPILER [ARGUMENT]...\n\n"
          "Runs clang, rustc or LDC with afdo's plugin, and with " DEFAULT_PROFILE
          " if there is one.\n" MODE_VARIABLE "=off turns that off. See 'man afdo'.\n",
          asks ? stdout : stderr);
    return asks ? EXIT_SUCCESS : WRONG_USAGE;
  }
  Arena arena = {0};
  Step step = {.arena = &arena};
  Error error;
  int status;
  if (read_environment(&step, &error)) {
    leave_children_alone(&step);
    take_command(&step, argv);
    status = wrap(&step);
  } else {
    status = step_fail(&error);
  }
  arena_free(&arena);
  return status;
}
