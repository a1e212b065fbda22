#include "tools/wrapper/stand_in.h"

#include "support/path.h"

#include <limits.h>
#include <stdlib.h>
#include <unistd.h>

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

bool stand_in_choose(Step *step, Compiler *compiler, bool *replaces, Error *error) {
  *replaces = false;
  if (step->kind == TOOL_OUR_CLANG)
    return find_any_clang(step, compiler, error);
  if (may_be_clang(step) && compiler_identify(step->arena, step->program, compiler, error))
    return true;
  if (!is_replaceable(step))
    return fail(error,
                "%s is no clang that afdo was built for (%s), and is not replaced, as it may have "
                "a target or libraries of its own; build with CC=afdo-clang CXX=afdo-clang++",
                step->program, installation_versions(step->arena));
  *replaces = true;
  return find_any_clang(step, compiler, error);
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

void stand_in_adapt_arguments(Step *step, bool replaces) {
  Words adapted = {0};
  if (replaces) {
    vec_push(step->arena, &adapted, "-Wno-unknown-warning-option");
    vec_push(step->arena, &adapted, "-Wno-ignored-optimization-argument");
  }
  for (char **argument = step->arguments; *argument; argument++) {
    Str word = str_from(*argument);
    bool is_passed_on = argument > step->arguments && str_starts_with(str_from(argument[-1]), "-X");
    bool strips = str_is(word, "-s") || str_is(word, "-Wl,-s") || str_is(word, "-Wl,--strip-all");
    if (is_passed_on ||
        !((replaces && str_is(word, "-Werror")) || (step->mode == MODE_RECORD && strips)))
      vec_push(step->arena, &adapted, *argument);
  }
  if (replaces && (step_has_argument(step, "c-header") || step_has_argument(step, "c++-header")))
    hide_includes_from_driver(step->arena, &adapted);
  vec_push(step->arena, &adapted, NULL);
  step->arguments = (char **)adapted.items;
}
