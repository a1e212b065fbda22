#include "pass/session/session.h"

#include "pass/ir/prof.h"
#include "pass/session/bitcode_options.h"

#include <string.h>

/* A module that was compiled without a profile has only the options of what it imported. */
static const BitcodeOptions *own_options(const Session *session, const BitcodeOptionsList *list) {
  if (!list->count || !phase_is_link(session->phase))
    return NULL;
  bool is_own = session->phase == PHASE_FULL_LINK ||
                str_is(ir_source_file(session->module), list->items[0].source);
  return is_own ? list->items : NULL;
}

/* Full LTO has one module, and so room for one profile. A second is either the same file after a
 * change, which is an error, or another part of the program's own. */
static bool check_merged_profiles(Session *session, const BitcodeOptionsList *list, Error *error) {
  Arena *arena = &session->arena;
  const BitcodeOptions *first = list->items, *other = NULL;
  Map checked = {0};
  for (uint32_t i = 1; i < list->count; i++) {
    const BitcodeOptions *stored = &list->items[i];
    if (strcmp(stored->profile_digest, first->profile_digest) == 0 ||
        map_slot(arena, &checked, name_hash(str_from(stored->profile_digest)))->number++)
      continue;
    InputFile file;
    const char *path = NULL;
    if (!bitcode_options_open_profile(arena, stored, &session->options, &path, &file, error))
      return false;
    file_close(&file);
    other = stored;
  }
  if (other) {
    session_warn(session,
                 arena_printf(arena,
                              "%s was compiled with %s and %s with %s, so full LTO inlines no "
                              "contexts across files; merge the profiles, or use ThinLTO",
                              first->source, first->profile, other->source, other->profile));
    session->path = NULL;
  }
  return true;
}

static bool find_compiles_profile(Session *session, const BitcodeOptionsList *list,
                                  const BitcodeOptions *own) {
  const char *given = session->path;
  if (!bitcode_options_open_profile(&session->arena, own, &session->options, &session->path,
                                    &session->file, &session->error))
    return false;
  session->is_open = true;
  /* The build may have given each stage one relative path, from different folders. */
  if (given && session->path != given && strcmp(given, own->profile) != 0)
    session_warn(session,
                 arena_printf(&session->arena,
                              "the link was given %s, but %s was compiled with %s and keeps it",
                              given, own->source, session->path));
  return session->phase != PHASE_FULL_LINK || check_merged_profiles(session, list, &session->error);
}

static bool start(Session *session, const char *parameters) {
  BitcodeOptionsList list = bitcode_options_read(&session->arena, session->module);
  const BitcodeOptions *own = own_options(session, &list);
  session->expects_profile = list.count;
  session->has_own_summary = own || !list.count || !phase_is_link(session->phase);
  if (!options_read(&session->arena, parameters, own ? own->assignments : NULL, &session->options,
                    &session->error)) {
    session->options = (Options){0};
    return false;
  }
  session->path = session->options.values[OPTION_PROFILE].text;
  session->expects_profile |= session->path != NULL;
  if (own)
    return find_compiles_profile(session, &list, own);
  return session->path || !parameters ||
         fail(&session->error, "afdo-load has no profile; write afdo-load<profile=FILE>");
}

Session *session_of(const PassRun *run) {
  Pipeline *pipeline = run->pipeline;
  if (pipeline->session && pipeline->session->module == run->module)
    return pipeline->session;
  session_close(pipeline);
  Arena arena = {0};
  Session *session = pipeline->session = NEW(&arena, Session);
  *session = (Session){.arena = arena, .module = run->module, .phase = pipeline->phase};
  session->failed = !start(session, run->parameters);
  return session;
}

void session_close(Pipeline *pipeline) {
  if (!pipeline->session)
    return;
  Arena arena = pipeline->session->arena;
  file_close(&pipeline->session->file);
  pipeline->session = NULL;
  arena_free(&arena);
}

bool session_open_profile(Session *session) {
  if (!session->failed && session->path && !session->is_open)
    session->failed = !file_open(&session->file, session->path, &session->error);
  session->is_open = true;
  return !session->failed;
}

bool session_peek(Session *session, const Selection *selection, Profile *profile) {
  Error ignored;
  return session_open_profile(session) && session->path &&
         profile_parse(profile, session->path, &session->file, selection, &ignored);
}

bool session_is_annotated(const Session *session) {
  return session->has_own_summary && prof_summary_kind(session->module) == SUMMARY_SAMPLES;
}

void session_warn(const Session *session, const char *message) {
  if (session->options.values[OPTION_WARNINGS].number == WARNINGS_ON)
    shim_warning(session->module, message);
  else if (session->options.values[OPTION_WARNINGS].number == WARNINGS_ERROR)
    session_fail(session->module, session->phase, message);
}

static bool is_from_rustc(LLVMModuleRef module) {
  Arena arena = {0};
  Values producers = ir_named_metadata(&arena, module, "llvm.ident");
  Values fields = ir_operands(&arena, producers.count ? producers.items[0] : NULL);
  bool found = fields.count && str_starts_with(ir_operand_text(fields.items[0]), "rustc");
  arena_free(&arena);
  return found;
}

void session_fail(LLVMModuleRef module, Phase phase, const char *message) {
  if (is_from_rustc(module)) /* which would make a warning of an error */
    shim_fatal(message);
  shim_error(module, message);
  /* A linker would finish the module without its profile, and cache that for later links. */
  if (phase == PHASE_THIN_BACKEND)
    shim_fatal("the link stops at this error");
}
