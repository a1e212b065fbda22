/* The wrapper for D. */
#include "support/file.h"
#include "support/text.h"
#include "tools/wrapper/step.h"

/* dub puts its arguments in a file, one to a line, and quotes those with spaces. */
static Words expand_arguments(const Step *step) {
  Words words = {0};
  for (char **argument = step->arguments; *argument; argument++) {
    InputFile file;
    Error ignored; /* LDC will say */
    if (**argument != '@' || !file_open(&file, *argument + 1, &ignored)) {
      vec_push(step->arena, &words, *argument);
      continue;
    }
    for (Str text = file.bytes; text.length;)
      for (Str line = str_trim(text_take_line(&text)); line.length; line = str_trim(line)) {
        Str word =
            str_take_prefix(&line, "\"") ? str_take_until(&line, "\"") : str_take_word(&line);
        vec_push(step->arena, &words, str_copy(step->arena, word).data);
      }
    file_close(&file);
  }
  return words;
}

int wrap_ldc(Step *step) {
  if (step->kind == TOOL_OUR_LDC)
    step->program = "ldc2";
  Words words = expand_arguments(step), sources = {0};
  bool optimizes = false;
  Lto lto = LTO_NONE;
  for (uint32_t i = 0; i < words.count; i++) {
    Str word = str_from(words.items[i]), stem, ending;
    if (str_take_prefix(&word, "-O"))
      optimizes = !str_is(word, "0");
    else if (str_take_prefix(&word, "-flto=") || str_take_prefix(&word, "--flto="))
      lto = str_is(word, "thin") ? LTO_THIN : LTO_FULL;
    else if (str_split_last(word, '.', &stem, &ending) && str_is(ending, "d") &&
             *word.data != '-' && !str_contains(word, "dub_platform_probe"))
      vec_push(step->arena, &sources, word.data);
  }
  if (sources.count && !optimizes)
    step_tell(step, ENTRY_UNOPTIMIZED,
              "D was compiled without optimisation; add -b release, or -O2");
  for (uint32_t i = 0; optimizes && i < sources.count; i++)
    step_tell_path(step, ENTRY_COMPILED, sources.items[i]);
  if (step->mode == MODE_OFF || (sources.count ? !optimizes : lto == LTO_NONE))
    return step_pass_on(step);

  Compiler compiler;
  CompileFlags flags;
  Error error;
  if (!compiler_identify(step->arena, step->program, &compiler, &error))
    return step_fail(&error);
  FlagRequest request = step_request(step, compiler, sources.count ? sources.items[0] : "link");
  request.lto = lto;
  if (!compile_flags_make(step->arena, &request, &flags, &error))
    return step_fail(&error);
  for (uint32_t i = 0; i < flags.link.count; i++)
    vec_push(step->arena, &flags.compile, flags.link.items[i]);
  return step_become(step, step_command(step, step->program, &flags.compile));
}
