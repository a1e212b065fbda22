#include "pass/session/bitcode_options.h"

#include "profile/formats/formats.h"

#include <string.h>

/* Each entry is a list of texts. The plugin's version is only there for the caches. */
static const char MODULE_LIST[] = "afdo.settings";
enum { FIELD_VERSION, FIELD_SOURCE, FIELD_PROFILE, FIELD_FOLDER, FIELD_DIGEST, FIRST_ASSIGNMENT };

/* Debug information has the folder already, or what -ffile-prefix-map made of it. So taking it from
 * there keeps a reproducible build reproducible. */
static const char *compile_folder(Arena *arena, LLVMModuleRef module) {
  Str folder = ir_unit_file(arena, module).folder;
  return folder.length ? arena_string(arena, folder.data, folder.length)
                       : file_absolute(arena, ".");
}

static const char *path_from(Arena *arena, const char *folder, const char *path) {
  return *path == '/' ? path : arena_printf(arena, "%s/%s", folder, path);
}

const char *bitcode_options_digest(Arena *arena, Str profile) {
  return arena_printf(arena, "%016" PRIx64, profile_digest(profile));
}

void bitcode_options_store(Arena *arena, LLVMModuleRef module, const Options *options,
                           Str profile) {
  if (bitcode_options_read(arena, module).count)
    return;
  const char *folder = compile_folder(arena, module);
  Str source = ir_source_file(module);
  const char *texts[FIRST_ASSIGNMENT + OPTION_COUNT] = {
      [FIELD_VERSION] = AFDO_VERSION,
      [FIELD_SOURCE] = arena_string(arena, source.data, source.length),
      [FIELD_PROFILE] = options->values[OPTION_PROFILE].text,
      [FIELD_FOLDER] = folder,
      [FIELD_DIGEST] = bitcode_options_digest(arena, profile),
  };
  unsigned count = FIRST_ASSIGNMENT;
  for (OptionId id = 0; id < OPTION_COUNT; id++) {
    const char *value = options->values[id].text;
    if (value && id != OPTION_PROFILE)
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

bool bitcode_options_open_profile(Arena *arena, const BitcodeOptions *stored, const char **path,
                                  InputFile *file, Error *error) {
  /* A sandboxed job has the file under the name that was typed; a link in another folder has not.
   */
  const char *places[] = {*path, stored->profile,
                          path_from(arena, stored->folder, stored->profile)};
  const char *other = NULL;
  for (size_t i = 0; i < COUNT_OF(places); i++) {
    if (!places[i] || !file_open(file, places[i], error))
      continue;
    *path = places[i];
    if (strcmp(bitcode_options_digest(arena, file->bytes), stored->profile_digest) == 0)
      return true;
    other = places[i];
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
