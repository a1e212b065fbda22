#include "profile/formats/formats.h"

#include "profile/formats/extbinary.h"
#include "profile/formats/text.h"
#include "support/compress.h"
#include "support/file.h"
#include "support/text.h"

/* Far above any real profile, and below what would take the machine down. */
static const size_t MAX_GZIP_BYTES = (size_t)4 << 30;

static const char INSTRUMENTATION[] =
    "an instrumentation profile, not a sample profile; give it to -fprofile-instr-use instead";
static const char RECORDING[] =
    "a perf recording, not a profile; make a profile of it with 'afdo convert'";

/* What people pass by mistake. */
static const struct {
  const char *magic, *what;
} OTHER_FILES[] = {
    {"PERFILE2", RECORDING},
    {"2ELIFREP", RECORDING},
    {"\xff"
     "lprofi\x81",
     INSTRUMENTATION},
    {"\x81rforpl\xff", INSTRUMENTATION},
    {"\x81Rforpl\xff", INSTRUMENTATION},
    {"# IR level Instrumentation Flag", INSTRUMENTATION},
    {"\xff\xe5\xd0\xb1\xf4\xc9\x94\xa8\x53",
     "a sample profile in LLVM's old binary format; convert it with "
     "'llvm-profdata merge --sample --extbinary'"},
    {"adcg", "a GCC profile; only LLVM's text and extbinary formats are read"},
    {"\x7f"
     "ELF",
     "an ELF program or object, not a profile"},
    {"BC\xc0\xde", "LLVM bitcode, not a profile"},
    {"\x28\xb5\x2f\xfd", "compressed with zstd; decompress it first"},
    {"\xfd"
     "7zXZ",
     "compressed with xz; decompress it first"},
    {"PK\x03\x04", "a zip archive; unpack it first"},
};

static bool parse_format(Arena *scratch, Profile *profile, const char *path, Str bytes,
                         const Selection *only, Error *error) {
  if (str_starts_with(bytes, "\x1f\x8b")) {
    Buffer plain = {.arena = scratch};
    if (!decompress_bytes(bytes, MAX_GZIP_BYTES, &plain, error))
      return fail_within(error, "%s", path);
    bytes = buffer_contents(&plain);
  }
  if (!bytes.length)
    return fail(error, "%s: the file is empty; record the profile again", path);
  if (extbinary_recognize(bytes))
    return extbinary_read(profile, path, bytes, only, error);
  for (size_t i = 0; i < COUNT_OF(OTHER_FILES); i++)
    if (str_starts_with(bytes, OTHER_FILES[i].magic))
      return fail(error, "%s: this is %s", path, OTHER_FILES[i].what);
  return text_read(profile, path, text_as_utf8(scratch, bytes), only, error);
}

/* A nested profile lists inlinees only, unless a pre-inliner has rearranged it. */
static void mark_inlined(Arena *scratch, Profile *profile) {
  bool all = profile->kind.layout == LAYOUT_NESTED && !profile->kind.preinlined;
  Nodes nodes = profile_nodes(scratch, profile);
  for (uint32_t i = 0; i < nodes.count; i++) {
    Node *node = nodes.items[i];
    node->inlined |= node->parent && (all || node->attributes & ATTRIBUTE_WAS_INLINED);
  }
}

bool profile_parse(Profile *profile, const char *path, Str bytes, const Selection *only,
                   Error *error) {
  Arena scratch = {0};
  bool parsed = parse_format(&scratch, profile, path, bytes, only, error);
  if (parsed)
    mark_inlined(&scratch, profile);
  arena_free(&scratch);
  return parsed;
}

bool profile_read(Profile *profile, const char *path, const Selection *only, Error *error) {
  InputFile file;
  if (!file_open(&file, path, error))
    return false;
  bool parsed = profile_parse(profile, path, file.bytes, only, error);
  file_close(&file);
  return parsed;
}

void profile_serialize(const Profile *profile, WriteOptions options, Buffer *out) {
  if (options.format == FORMAT_TEXT)
    text_write(profile, out);
  else
    extbinary_write(profile, options, out);
}
