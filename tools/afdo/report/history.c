#include "tools/afdo/report/history.h"

#include "profile/formats/formats.h"

/* The times of the records of one link's input: a source for ThinLTO, and all of them for full. */
typedef struct Input {
  const Module *first_compile, *last_compile, *last_link;
} Input;

Str history_digest(Arena *arena, Str profile_bytes) {
  return str_from(arena_printf(arena, "%016" PRIx64, profile_digest(profile_bytes)));
}

Str history_base_name(Str path) {
  Str folder, base = path;
  str_split_last(path, '/', &folder, &base);
  return base;
}

/* Older records have no digest, and a link may have reached the same file by another path. */
static bool have_one_profile(const Module *a, const Module *b) {
  if (a->digest.length && b->digest.length)
    return str_equal(a->digest, b->digest);
  return a->hot_count == b->hot_count &&
         str_equal(history_base_name(a->profile), history_base_name(b->profile));
}

static const Module *newer(const Module *a_or_null, const Module *b) {
  return a_or_null && a_or_null->time >= b->time ? a_or_null : b;
}

static int compare_uses(const void *a, const void *b) {
  const Module *x = ((const ProfileUse *)a)->newest, *y = ((const ProfileUse *)b)->newest;
  int order = ORDER(y->time, x->time);
  order = order ? order : str_compare(x->digest, y->digest);
  order = order ? order : str_compare(x->profile, y->profile);
  return order ? order : ORDER(x->hot_count, y->hot_count);
}

static void list_profiles(Arena *arena, History *history, const Modules *modules, Str digest) {
  for (uint32_t m = 0; m < modules->count; m++) {
    const Module *module = modules->items[m];
    uint32_t i = 0;
    while (i < history->profiles.count &&
           !have_one_profile(history->profiles.items[i].newest, module))
      i++;
    if (i == history->profiles.count)
      vec_push(arena, &history->profiles, (ProfileUse){module, 0});
    history->profiles.items[i].newest = newer(history->profiles.items[i].newest, module);
    history->profiles.items[i].records++;
  }
  vec_sort(&history->profiles, compare_uses);
  for (uint32_t i = 1; digest.length && i < history->profiles.count; i++) {
    ProfileUse use = history->profiles.items[i];
    if (str_equal(use.newest->digest, digest)) {
      vec_remove(&history->profiles, i);
      vec_insert(arena, &history->profiles, 0, use);
    }
  }
}

static uint64_t compile_key(const Module *module) {
  return key_extend(name_hash(module->folder), name_hash(module->source));
}

/* The profile's records, with only the last kind of compile of each source. */
static Modules drop_earlier_compiles(Arena *arena, History *history, const Modules *modules) {
  Map last = {0};
  Modules own = {0}, kept = {0};
  for (uint32_t i = 0; i < modules->count; i++) {
    const Module *module = modules->items[i];
    if (!have_one_profile(history_profile(history), module))
      continue;
    vec_push(arena, &own, module);
    if (!stage_is_link(module->stage)) {
      MapValue *slot = map_slot(arena, &last, compile_key(module));
      slot->pointer = (void *)newer(slot->pointer, module);
    }
  }
  for (uint32_t i = 0; i < own.count; i++) {
    const Module *module = own.items[i], *latest = map_pointer(&last, compile_key(module));
    if (stage_is_link(module->stage) || latest->stage == module->stage)
      vec_push(arena, &kept, module);
  }
  history->left_over = own.count - kept.count;
  return kept;
}

/* A link runs in a folder of its own, so only the source's name ties its record to a compile. */
static Input *input_of(Arena *arena, Map *inputs, const Module *module) {
  bool is_full = module->stage == STAGE_FULL_PRELINK || module->stage == STAGE_FULL_LINK;
  MapValue *slot = map_slot(arena, inputs, is_full ? 0 : name_hash(module->source));
  if (!slot->pointer)
    slot->pointer = NEW(arena, Input);
  return slot->pointer;
}

static void note_time(Input *input, const Module *module) {
  if (stage_is_link(module->stage)) {
    input->last_link = newer(input->last_link, module);
    return;
  }
  input->last_compile = newer(input->last_compile, module);
  if (!input->first_compile || module->time < input->first_compile->time)
    input->first_compile = module;
}

/* Whether all that the link read has been compiled again since. */
static bool is_void(const Input *input, const Module *link, int64_t first_compile) {
  if (input->first_compile)
    return link->time < input->first_compile->time;
  return link->reloading && link->time < first_compile;
}

History history_of(Arena *arena, const Records *records, Str digest_or_empty) {
  History history = {0};
  list_profiles(arena, &history, &records->modules, digest_or_empty);
  Modules modules = drop_earlier_compiles(arena, &history, &records->modules);
  Map inputs = {0};
  Input all = {0};
  for (uint32_t i = 0; i < modules.count; i++) {
    note_time(input_of(arena, &inputs, modules.items[i]), modules.items[i]);
    note_time(&all, modules.items[i]);
  }
  for (uint32_t i = 0; i < modules.count; i++) {
    const Module *module = modules.items[i];
    const Input *input = input_of(arena, &inputs, module);
    if (stage_is_link(module->stage) && all.first_compile) {
      history.earlier_links += input->last_compile && module->time < input->last_compile->time;
      if (is_void(input, module, all.first_compile->time)) {
        history.left_over++;
        continue;
      }
    }
    if (stage_is_prelink(module->stage) &&
        (!input->last_link || input->last_link->time < module->time))
      vec_push(arena, &history.unlinked, module);
    vec_push(arena, &history.current, module);
    history.by_stage[module->stage]++;
  }
  return history;
}
