#include "profile/formats/reading.h"

#include "profile/formats/extbinary/extbinary.h"
#include "profile/formats/gcov/gcov.h"
#include "profile/formats/text/text.h"
#include "support/compress.h"
#include "support/text.h"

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
    {"# CSIR level Instrumentation Flag", INSTRUMENTATION},
    {"\xff\xe5\xd0\xb1\xf4\xc9\x94\xa8\x53",
     "a sample profile in LLVM's old binary format; convert it with "
     "'llvm-profdata merge --sample --extbinary'"},
    {"\x7f"
     "ELF",
     "an ELF program or object, not a profile"},
    {"BC\xc0\xde", "LLVM bitcode, not a profile"},
    {"\x1f\x8b", "compressed twice; decompress it first"},
    {"\x28\xb5\x2f\xfd", "compressed with zstd; decompress it first"},
    {"\xfd"
     "7zXZ",
     "compressed with xz; decompress it first"},
    {"PK\x03\x04", "a zip archive; unpack it first"},
};

bool reading_has_magic(Str start) {
  for (size_t i = 0; i < COUNT_OF(OTHER_FILES); i++)
    if (str_starts_with(start, OTHER_FILES[i].magic))
      return true;
  return extbinary_recognize(start) || text_is_utf16(start);
}

static bool check_start(Str start, Error *error) {
  if (!start.length)
    return fail(error, "the file is empty; record the profile again");
  for (size_t i = 0; i < COUNT_OF(OTHER_FILES); i++)
    if (str_starts_with(start, OTHER_FILES[i].magic))
      return fail(error, "this is %s", OTHER_FILES[i].what);
  /* A front end's instrumentation profile, as text, starts with its first function's name. */
  text_take_line(&start);
  return !str_is(text_take_line(&start), "# Func Hash:") ||
         fail(error, "this is %s", INSTRUMENTATION);
}

static bool read_gcov(Reading *reading, Str bytes, Error *error) {
  const char *path = reading->origin.path;
  Profile profile = {0};
  bool read =
      gcov_read(&profile, path, bytes, error) &&
      (builder_add_profile(reading->builders[LAYOUT_NESTED], &profile, reading->origin, error) ||
       fail_within(error, "%s", path));
  reading->kind = profile.kind;
  reading->kind.from_gcc = true;
  profile_free(&profile);
  return read;
}

static bool read_plain(Arena *scratch, Reading *reading, Str bytes, Error *error) {
  if (extbinary_recognize(bytes))
    return extbinary_read(reading, bytes, error) || fail_within(error, "%s", reading->origin.path);
  if (gcov_recognize(bytes))
    return read_gcov(reading, bytes, error);
  Str text = text_as_utf8(scratch, bytes);
  reading->is_mapped &= !text_is_utf16(bytes);
  return text_read(reading, text, NULL, error);
}

/* Text is inflated as it is read. The other formats need all their bytes at hand. */
static bool read_gzip(Arena *scratch, Reading *reading, Str bytes, Error *error) {
  enum { ENOUGH_TO_RECOGNIZE = 4096 };
  const char *path = reading->origin.path;
  reading->is_mapped = false;
  Buffer plain = {.arena = scratch};
  Inflater *inflater = inflater_start(scratch, bytes);
  while (plain.length < ENOUGH_TO_RECOGNIZE && !inflater_is_done(inflater))
    if (!inflater_step(inflater, &plain, error))
      return fail_within(error, "%s", path);
  Str start = buffer_contents(&plain);
  if (!check_start(start, error))
    return fail_within(error, "%s", path);
  if (!extbinary_recognize(start) && !gcov_recognize(start) && !text_is_utf16(start))
    return text_read(reading, text_as_utf8(scratch, start), inflater, error);

  plain.length = 0;
  if (!decompress_bytes(bytes, MAX_INFLATED_BYTES, &plain, error))
    return fail_within(error, "%s", path);
  return read_plain(scratch, reading, buffer_contents(&plain), error);
}

bool reading_run(Reading *reading, Str bytes, Error *error) {
  Arena scratch = {0};
  bool read;
  if (str_starts_with(bytes, "\x1f\x8b"))
    read = read_gzip(&scratch, reading, bytes, error);
  else if (check_start(bytes, error))
    read = read_plain(&scratch, reading, bytes, error);
  else
    read = fail_within(error, "%s", reading->origin.path);
  arena_free(&scratch);
  return read;
}
