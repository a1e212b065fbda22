#include "pass/session/bitcode_options.h"

#include "profile/formats/formats.h"
#include "support/path.h"

#include <string.h>
#include <unistd.h>

/* Each entry is a list of texts. The plugin's version is only there for the caches. */
static const char MODULE_LIST[] = "afdo.settings";
enum { FIELD_VERSION, FIELD_SOURCE, FIELD_PROFILE, FIELD_FOLDER, FIELD_DIGEST, FIRST_ASSIGNMENT };

/* At the start of a stored folder, this stands for the folders that `root` has taken away. */
#define SOMEWHERE ".../"

/* Debug information has the folder already, or what -ffile-prefix-map made of it. So taking it from
 * there keeps a reproducible build reproducible. */
static const char *compile_folder(Arena *arena, LLVMModuleRef module) {
  Str folder = ir_unit_file(arena, module).folder;
  return folder.length ? arena_string(arena, folder.data, folder.length)
                       : file_absolute(arena, ".");
}

void bitcode_options_name_source(LLVMModuleRef module, const Options *options) {
  Arena arena = {0};
  Str mapped = ir_unit_file(&arena, module).name;
  if (options->values[OPTION_ROOT].text && str_starts_with(ir_source_file(module), "/") &&
      mapped.length)
    LLVMSetSourceFileName(module, mapped.data, mapped.length);
  arena_free(&arena);
}

const char *bitcode_options_digest(Arena *arena, Str profile) {
  return arena_printf(arena, "%016" PRIx64, profile_digest(profile));
}

void bitcode_options_store(Arena *arena, LLVMModuleRef module, const Options *options,
                           Str profile) {
  if (bitcode_options_read(arena, module).count)
    return;
  const char *root = options->values[OPTION_ROOT].text;
  const char *profile_path = options->values[OPTION_PROFILE].text;
  const char *folder = root ? file_absolute(arena, ".") : compile_folder(arena, module);
  const char *profile_folder = folder;
  if (root) {
    root = file_absolute(arena, root);
    profile_folder = arena_printf(arena, SOMEWHERE "%s",
                                  *profile_path == '/' ? "." : path_tail(arena, folder, root));
    profile_path = *profile_path == '/' ? path_tail(arena, profile_path, root) : profile_path;
  }
  Str source = ir_source_file(module);
  const char *texts[FIRST_ASSIGNMENT + OPTION_COUNT] = {
      [FIELD_VERSION] = AFDO_VERSION,
      [FIELD_SOURCE] = arena_string(arena, source.data, source.length),
      [FIELD_PROFILE] = profile_path,
      [FIELD_FOLDER] = profile_folder,
      [FIELD_DIGEST] = bitcode_options_digest(arena, profile),
  };
  unsigned count = FIRST_ASSIGNMENT;
  for (OptionId id = 0; id < OPTION_COUNT; id++) {
    const char *value = options->values[id].text;
    if (value && id != OPTION_PROFILE && id != OPTION_ROOT)
      texts[count++] = arena_printf(arena, "%s=%s", options_name(id),
                                    id == OPTION_REPORT_DIR || id == OPTION_DUMP_DIR
                                        ? path_from(arena, folder, value)
                                        : value);
  }
  LLVMMetadataRef fields[COUNT_OF(texts)];
  for (unsigned i = 0; i < count; i++)
    fields[i] = ir_metadata_text(LLVMGetModuleContext(module), str_from(texts[i]));
  ir_add_named_metadata(module, MODULE_LIST, fields, count);
}

static const char *text_at(Arena *arena, const Values *fields, uint32_t index) {
  Str text = ir_operand_text(index < fields->count ? fields->items[index] : NULL);
  return arena_string(arena, text.data, text.length);
}

BitcodeOptionsList bitcode_options_read(Arena *arena, LLVMModuleRef module) {
  BitcodeOptionsList list = {0};
  Values entries = ir_named_metadata(arena, module, MODULE_LIST);
  for (uint32_t i = 0; i < entries.count; i++) {
    Values fields = ir_operands(arena, entries.items[i]);
    BitcodeOptions stored = {.source = text_at(arena, &fields, FIELD_SOURCE),
                             .profile = text_at(arena, &fields, FIELD_PROFILE),
                             .folder = text_at(arena, &fields, FIELD_FOLDER),
                             .profile_digest = text_at(arena, &fields, FIELD_DIGEST)};
    for (uint32_t k = 0; k < OPTION_COUNT && FIRST_ASSIGNMENT + k < fields.count; k++)
      stored.assignments[k] = text_at(arena, &fields, FIRST_ASSIGNMENT + k);
    vec_push(arena, &list, stored);
  }
  return list;
}

typedef VEC(const char *) Paths;

static void look_upwards(Arena *arena, Paths *places, const char *folder, const char *tail) {
  for (folder = file_absolute(arena, folder); folder; folder = path_parent(arena, folder)) {
    const char *place = path_from(arena, folder, tail);
    if (access(place, F_OK) == 0)
      vec_push(arena, places, place);
  }
}

/* A sandboxed job has the file under the name that was typed; a link in another folder has not. */
static Paths places_of(Arena *arena, const BitcodeOptions *stored, const char *given,
                       const char *root) {
  Paths places = {0};
  if (given)
    vec_push(arena, &places, given);
  vec_push(arena, &places, stored->profile);
  Str folder = str_from(stored->folder);
  if (!str_take_prefix(&folder, SOMEWHERE)) {
    vec_push(arena, &places, path_from(arena, stored->folder, stored->profile));
    return places;
  }
  const char *tail =
      str_is(folder, ".") ? stored->profile : path_from(arena, folder.data, stored->profile);
  if (root)
    look_upwards(arena, &places, root, tail);
  look_upwards(arena, &places, ".", tail);
  return places;
}

bool bitcode_options_open_profile(Arena *arena, const BitcodeOptions *stored, const Options *link,
                                  const char **path, InputFile *file, Error *error) {
  Paths places = places_of(arena, stored, *path, link->values[OPTION_ROOT].text);
  const char *other = NULL;
  for (uint32_t i = 0; i < places.count; i++) {
    if (!file_open(file, places.items[i], error))
      continue;
    *path = places.items[i];
    if (strcmp(bitcode_options_digest(arena, file->bytes), stored->profile_digest) == 0)
      return true;
    other = *path;
    file_close(file);
  }
  if (other)
    return fail(error,
                "%s: the profile has changed since %s was compiled with it; compile that again, "
                "or put the profile back",
                other, stored->source);
  return fail_within(error, "%s was compiled with a profile, which the link needs too",
                     stored->source);
}
