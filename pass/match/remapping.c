#include "pass/match/remapping.h"

#include "profile/formats/remapping_rules.h"

typedef struct Remapper {
  ModuleIndex *index;
  ShimManglings *manglings;
  Arena arena;
  Map function_by_key;
  Map heard; /* a set of the module's functions that the profile has under their own names */
  VEC(Rename) renames;
} Remapper;

static bool equate(Remapper *remapper, const RemappingRule *rule, Error *error) {
  static const ShimFragment KINDS[] = {[FRAGMENT_NAME] = SHIM_NAME,
                                       [FRAGMENT_TYPE] = SHIM_TYPE,
                                       [FRAGMENT_ENCODING] = SHIM_ENCODING};
  const char *obstacle = shim_manglings_equate(remapper->manglings, KINDS[rule->kind],
                                               str_to_shim(rule->first), str_to_shim(rule->second));
  return !obstacle ||
         fail(error, "cannot make '%.*s' and '%.*s' one %s: %s", STR_EXCERPT(rule->first),
              STR_EXCERPT(rule->second), FRAGMENT_KINDS[rule->kind], obstacle);
}

static void hear(void *self, Guid md5, Str name) {
  (void)md5;
  Remapper *remapper = self;
  name = name_canonical(name);
  uint64_t key = name.length && name.length <= LONGEST_MANGLING
                     ? shim_manglings_key(remapper->manglings, str_to_shim(name), false)
                     : 0;
  LLVMValueRef function = key ? map_pointer(&remapper->function_by_key, key) : NULL;
  if (!function)
    return;
  Symbol from = {name_guid(name), str_copy(&remapper->arena, name), 0};
  Str own = ir_profile_name(function);
  if (selection_find(&remapper->index->selection, from.guid))
    map_slot(&remapper->arena, &remapper->heard, from.guid);
  else
    vec_push(&remapper->arena, &remapper->renames, (Rename){from, {name_guid(own), own, 0}});
}

static bool find_renames(Remapper *remapper, const Session *session, Error *error) {
  ModuleIndex *index = remapper->index;
  for (LLVMValueRef function = LLVMGetFirstFunction(index->module); function;
       function = LLVMGetNextFunction(function)) {
    Str name = ir_profile_name(function);
    if (name.length <= LONGEST_MANGLING)
      map_slot(&remapper->arena, &remapper->function_by_key,
               shim_manglings_key(remapper->manglings, str_to_shim(name), true))
          ->pointer = function;
  }
  Profile nothing = {0};
  bool read = profile_parse(&nothing, session->path, &session->file,
                            &(Selection){.listener = {remapper, hear}}, error);
  profile_free(&nothing);
  for (uint32_t i = 0; i < remapper->renames.count; i++)
    if (!map_find(&remapper->heard, remapper->renames.items[i].to.guid))
      edits_add_rename(&index->edits, &index->selection, remapper->renames.items[i]);
  return read;
}

bool remapping_apply(ModuleIndex *index, const Session *session, const char *path, Error *error) {
  InputFile file;
  if (!file_open(&file, path, error))
    return false;
  Remapper remapper = {.index = index, .manglings = shim_manglings_new()};
  RemappingRules rules;
  bool done = remapping_rules_parse(&remapper.arena, path, file.bytes, &rules, error);
  for (uint32_t i = 0; done && i < rules.count; i++)
    done = equate(&remapper, &rules.items[i], error) ||
           fail_within(error, "%s:%zu", path, rules.items[i].line);
  done = done && find_renames(&remapper, session, error);
  shim_manglings_free(remapper.manglings);
  arena_free(&remapper.arena);
  file_close(&file);
  return done;
}
