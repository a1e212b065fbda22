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

typedef struct LdcWork {
  Words sources;
  bool optimizes, has_own_profile;
  Lto lto;
} LdcWork;

static LdcWork work_of(const Step *step) {
  Words words = expand_arguments(step);
  LdcWork work = {0};
  for (uint32_t i = 0; i < words.count; i++) {
    Str word = str_from(words.items[i]), stem, ending;
    if (str_take_prefix(&word, "-O"))
      work.optimizes = !str_is(word, "0");
    else if (str_take_prefix(&word, "-flto=") || str_take_prefix(&word, "--flto="))
      work.lto = str_is(word, "thin") ? LTO_THIN : LTO_FULL;
    else if (str_starts_with(word, "-"))
      work.has_own_profile |= str_contains(word, "plugin=") && str_contains(word, "afdo.so");
    else if (str_split_last(word, '.', &stem, &ending) && str_is(ending, "d") &&
             !str_contains(word, "dub_platform_probe"))
      vec_push(step->arena, &work.sources, word.data);
  }
  return work;
}

int wrap_ldc(Step *step) {
  if (step->kind == TOOL_OUR_LDC)
    step->program = "ldc2";
  LdcWork work = work_of(step);
  if (work.has_own_profile) {
    step_tell_of_own_flags(step);
    return step_pass_on(step);
  }
  if (work.sources.count && !work.optimizes)
    step_tell(step, ENTRY_UNOPTIMIZED,
              "D was compiled without optimisation; add -b release, or -O2");
  for (uint32_t i = 0; work.optimizes && i < work.sources.count; i++)
    step_tell_path(step, ENTRY_COMPILED, work.sources.items[i]);
  if (step->mode == MODE_OFF || (work.sources.count ? !work.optimizes : work.lto == LTO_NONE))
    return step_pass_on(step);

  Compiler compiler;
  Error error;
  if (!compiler_identify(step->arena, step->program, &compiler, &error))
    return step_fail(&error);
  FlagRequest request =
      step_request(step, compiler, work.sources.count ? work.sources.items[0] : NULL);
  request.lto = work.lto;
  Words flags;
  if (!step_all_flags(step, &request, &flags, &error))
    return step_fail(&error);
  return step_become(step, step_command(step, step->program, &flags));
}
