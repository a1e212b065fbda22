/* The wrapper for Rust. Our flags join those that Cargo gives, wherever those came from. */
#include "support/path.h"
#include "tools/wrapper/step.h"

#include <stdlib.h>

/* The value of the last "FLAG VALUE", "FLAGVALUE" or "FLAG=VALUE" whose value starts with `key`,
 * without that; or NULL. */
static const char *value_of(const Step *step, const char *flag, const char *key) {
  const char *found = NULL;
  for (char **argument = step->arguments; *argument; argument++) {
    Str value = str_from(*argument);
    if (!str_take_prefix(&value, flag))
      continue;
    if (!value.length && argument[1])
      value = str_from(argument[1]);
    str_take_prefix(&value, "=");
    found = str_take_prefix(&value, key) ? value.data : found;
  }
  return found;
}

static const char *find_source(const Step *step) {
  for (char **argument = step->arguments; *argument; argument++) {
    const char *ending = strrchr(*argument, '.');
    if (ending && strcmp(ending, ".rs") == 0)
      return *argument;
  }
  return NULL;
}

/* Cargo does not optimise build scripts and macros, and they do not optimise their probes. */
static bool optimizes(const Step *step) {
  const char *level = value_of(step, "-C", "opt-level=");
  return level ? strcmp(level, "0") != 0 : value_of(step, "-O", "") != NULL;
}

/* NULL unless it is where Cargo expects it. */
static const char *find_depfile(const Step *step) {
  const char *folder = value_of(step, "--out-dir", ""), *name = value_of(step, "--crate-name", "");
  const char *extra = value_of(step, "-C", "extra-filename=");
  return folder && name && value_of(step, "--emit", "dep-info")
             ? arena_printf(step->arena, "%s/%s%s.d", folder, name, extra ? extra : "")
             : NULL;
}

/* Cargo compiles again when a variable that is listed so has changed. */
static const char *depend_on_variable(const Step *step, const char *name, const char *value) {
  return arena_printf(step->arena, "# env-dep:%s%s%s\n", name, value ? "=" : "",
                      value ? value : "");
}

static const char *depend_on_variables(const Step *step) {
  return arena_printf(step->arena, "%s%s", depend_on_variable(step, MODE_VARIABLE, step->mode_text),
                      depend_on_variable(step, PROFILE_VARIABLE, step->named_profile));
}

static void keep_symbols(Step *step) {
  Words arguments = {0};
  for (char **argument = step->arguments; *argument; argument++)
    vec_push(step->arena, &arguments, *argument);
  vec_push(step->arena, &arguments, "-Cstrip=none");
  vec_push(step->arena, &arguments, NULL);
  step->arguments = (char **)arguments.items;
}

static bool links_statically(const Step *step) {
  const char *features = value_of(step, "-C", "target-feature=");
  const char *target = value_of(step, "--target", "");
  return (features && strstr(features, "+crt-static")) || (target && strstr(target, "musl"));
}

/* Also sets the variables that go with the flags. */
static bool make_flags(const Step *step, const char *source, Words *flags, const char **profile,
                       Error *error) {
  Compiler compiler;
  if (!compiler_identify(step->arena, step->program, &compiler, error))
    return false;
  /* A dependency's source is in Cargo's own folder, but its output is in the project's. */
  const char *output = value_of(step, "--out-dir", "");
  FlagRequest request =
      step_request(step, compiler, output ? path_from(step->arena, output, "crate") : source);
  request.recordable = step->mode == MODE_RECORD && links_statically(step);
  if (!step_all_flags(step, &request, flags, error))
    return false;
  *profile = request.profile;
  if (request.profile)
    setenv(PROFILE_VARIABLE, request.profile, true);
  setenv("RUSTC_BOOTSTRAP", "1", true); /* -Zllvm-plugins is unstable */
  return true;
}

int wrap_rustc(Step *step) {
  const char *source = find_source(step), *plugins = value_of(step, "-Z", "llvm-plugins=");
  if (!source)
    return step_pass_on(step);
  if (!optimizes(step)) {
    step_tell(step, ENTRY_UNOPTIMIZED, "Rust was compiled without optimisation; add --release");
    return step_pass_on(step);
  }
  if (plugins && strstr(plugins, "afdo.so")) {
    step_tell_of_own_flags(step);
    return step_pass_on(step);
  }
  Words flags = {0};
  const char *profile = NULL;
  Error error;
  if (step->mode != MODE_OFF && !make_flags(step, source, &flags, &profile, &error))
    return step_fail(&error);
  if (step->mode == MODE_RECORD)
    keep_symbols(step);
  step_tell_path(step, ENTRY_COMPILED, source);
  return step_compile(step, step_command(step, step->program, &flags),
                      step_lists_profile(step) ? find_depfile(step) : NULL, profile,
                      depend_on_variables(step));
}
