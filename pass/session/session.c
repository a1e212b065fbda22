#include "pass/session/session.h"

#include "pass/ir/prof.h"
#include "pass/session/bitcode_options.h"
#include "pass/warnings.h"

#include <string.h>

/* A module that was compiled without a profile has only the settings of what it imported. */
static const BitcodeOptions *own_options(const PassRun *run, const BitcodeOptionsList *list) {
  if (!list->count || !phase_is_link(run->pipeline->phase))
    return NULL;
  bool is_own = run->pipeline->phase == PHASE_FULL_LINK ||
                str_is(ir_source_file(run->module), list->items[0].source);
  return is_own ? list->items : NULL;
}

/* Full LTO has one module, and so room for one profile. A second is either the same file after a
 * change, which is an error, or another part of the program's own. */
static bool check_merged_profiles(Arena *arena, const PassRun *run, const BitcodeOptionsList *list,
                                  ProfileChoice *choice, Error *error) {
  const BitcodeOptions *first = list->items, *other = NULL;
  Map checked = {0};
  for (uint32_t i = 1; i < list->count; i++) {
    const BitcodeOptions *settings = &list->items[i];
    if (strcmp(settings->profile_digest, first->profile_digest) == 0 ||
        map_slot(arena, &checked, name_hash(str_from(settings->profile_digest)))->number++)
      continue;
    InputFile file;
    const char *path = NULL;
    if (!bitcode_options_open_profile(arena, settings, &path, &file, error))
      return false;
    file_close(&file);
    other = settings;
  }
  if (other) {
    warn(run, &choice->options,
         arena_printf(arena,
                      "%s was compiled with %s and %s with %s, so full LTO inlines no "
                      "contexts across files; merge the profiles, or use ThinLTO",
                      first->source, first->profile, other->source, other->profile));
    choice->path = NULL;
  }
  return true;
}

bool choose_profile(Arena *arena, const PassRun *run, ProfileChoice *choice, Error *error) {
  *choice = (ProfileChoice){0};
  BitcodeOptionsList list = bitcode_options_read(arena, run->module);
  const BitcodeOptions *own = own_options(run, &list);
  if (!options_read(arena, run->parameters, own ? own->assignments : NULL, &choice->options, error))
    return false;
  const char *given = choice->path = choice->options.values[OPTION_PROFILE].text;
  /* A summary can have come with an import too. */
  choice->already_annotated = prof_summary_kind(run->module) == SUMMARY_SAMPLES &&
                              (own || !list.count || !phase_is_link(run->pipeline->phase));
  if (!own && !given && run->parameters)
    return fail(error, "afdo-load has no profile; write afdo-load<profile=FILE>");
  if (!own)
    return !given || file_open(&choice->file, given, error);

  if (!bitcode_options_open_profile(arena, own, &choice->path, &choice->file, error))
    return false;
  /* The build may have given each stage one relative path, from different folders. */
  if (given && choice->path != given && strcmp(given, own->profile) != 0)
    warn(run, &choice->options,
         arena_printf(arena, "the link was given %s, but %s was compiled with %s and keeps it",
                      given, own->source, choice->path));
  return run->pipeline->phase != PHASE_FULL_LINK ||
         check_merged_profiles(arena, run, &list, choice, error);
}
