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

int wrap_rustc(Step *step) {
  const char *source = find_source(step), *output = value_of(step, "--out-dir", "");
  if (!source)
    return step_pass_on(step);
  if (!optimizes(step)) {
    step_tell(step, ENTRY_UNOPTIMIZED, "Rust was compiled without optimisation; add --release");
    return step_pass_on(step);
  }
  Words flags = {0};
  FlagRequest request = {0};
  if (step->mode != MODE_OFF) {
    Compiler compiler;
    CompileFlags made;
    Error error;
    if (!compiler_identify(step->arena, step->program, &compiler, &error))
      return step_fail(&error);
    /* A dependency's source is in Cargo's own folder, but its output is in the project's. */
    request =
        step_request(step, compiler, output ? path_from(step->arena, output, "crate") : source);
    const char *features = value_of(step, "-C", "target-feature="),
               *target = value_of(step, "--target", "");
    request.recordable =
        step->mode == MODE_RECORD &&
        ((features && strstr(features, "+crt-static")) || (target && strstr(target, "musl")));
    if (!compile_flags_make(step->arena, &request, &made, &error))
      return step_fail(&error);
    flags = made.compile;
    for (uint32_t i = 0; i < made.link.count; i++)
      vec_push(step->arena, &flags, made.link.items[i]);
    setenv("RUSTC_BOOTSTRAP", "1", true); /* -Zllvm-plugins is unstable */
  }
  if (step->mode == MODE_RECORD)
    keep_symbols(step);
  if (step->journal && request.profile)
    step->cache = NULL; /* a hit would write no record of the plugin's work */
  step_tell_path(step, ENTRY_COMPILED, source);
  return step_compile(step, step_command(step, step->program, &flags),
                      step_lists_profile(step) ? find_depfile(step) : NULL, request.profile,
                      depend_on_variables(step));
}
