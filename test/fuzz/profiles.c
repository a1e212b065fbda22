/* Profiles are read whole and in part. What was read is written, and must then be readable. */
#include "profile/formats/extbinary/extbinary.h"
#include "profile/formats/gcov/gcov.h"
#include "support/rust_name.h"
#include "test/fuzz/fuzz.h"

/* The seeds' function `leaf` has it. */
static const uint64_t LEAF_CHECKSUM = 55636070146;

static bool parse(Profile *profile, Str bytes, const Selection *only, Error *error) {
  return profile_parse(profile, "the profile", &(InputFile){.bytes = bytes}, only, error);
}

static void hear(void *self, Guid md5, Str name) {
  *(uint64_t *)self ^= md5 ^ name_hash(name);
}

typedef enum Manner { PLAIN, LISTENING, KIND_ONLY, MANNER_COUNT } Manner;

/* Selects a function of the seeds, and one of `whole`, which a mutation may have renamed. */
static bool parse_part(Str bytes, const Profile *whole, Manner manner, Error *error) {
  Arena arena = {0};
  uint64_t heard = 0;
  Selection only = {.arena = &arena,
                    .kind_only = manner == KIND_ONLY,
                    .listener = {&heard, manner == LISTENING ? hear : NULL}};
  selection_add(&only, 0, str_from("leaf"), true);
  selection_add(&only, 0, str_from("unused"), false);
  if (whole->symbols.count) {
    const Symbol *last = whole->symbols.items[whole->symbols.count - 1];
    selection_add(&only, last->guid, last->name, true);
  }
  selection_ask(&only, LEAF_CHECKSUM);
  Profile part = {0};
  bool read = parse(&part, bytes, &only, error);
  profile_free(&part);
  arena_free(&arena);
  return read;
}

/* One unknown name makes extbinary keep none. */
static bool keeps_names(const Profile *profile, WriteOptions options) {
  for (uint32_t i = 0; options.format == FORMAT_EXTBINARY && i < profile->symbols.count; i++)
    if (!profile->symbols.items[i]->name.length)
      return false;
  return !options.md5_names;
}

/* A writer may refuse what its format cannot hold. */
static void write_and_read_back(const Profile *profile, WriteOptions options) {
  Arena arena = {0};
  Buffer first = {.arena = &arena}, second = {.arena = &arena};
  Profile again = {0};
  Error error;
  if (profile_write(profile, options, sink_into(&first), &error)) {
    Str bytes = buffer_contents(&first);
    fuzz_require_success(parse(&again, bytes, NULL, &error), &error);
    fuzz_require_success(parse_part(bytes, &again, PLAIN, &error), &error);
    fuzz_require_success(profile_write(&again, options, sink_into(&second), &error), &error);
    /* GCC's format caps counts, and MD5 names sort in another order. */
    if (options.format != FORMAT_GCOV && keeps_names(profile, options))
      fuzz_require(str_equal(bytes, buffer_contents(&second)),
                   options.format == FORMAT_TEXT ? "text reads back as it was written"
                                                 : "extbinary reads back as it was written");
  }
  profile_free(&again);
  arena_free(&arena);
}

static void fuzz_profile(Str input) {
  Profile whole = {0};
  Error error;
  bool read = parse(&whole, input, NULL, &error);
  profile_digest(input);
  for (Manner manner = 0; manner < MANNER_COUNT; manner++)
    if (manner == PLAIN || extbinary_recognize(input))
      parse_part(input, &whole, manner, &error);
  if (read) {
    /* The length picks the options, as trying them all would make each run slow. */
    size_t pick = input.length;
    profile_summarize(&whole);
    write_and_read_back(&whole, (WriteOptions){.format = FORMAT_TEXT});
    write_and_read_back(&whole, (WriteOptions){.format = FORMAT_EXTBINARY,
                                               .md5_names = pick % 4 == 0,
                                               .compress = pick % 31 == 0});
    write_and_read_back(&whole, (WriteOptions){.format = FORMAT_GCOV, .gcov_version = pick % 4});
  }
  profile_free(&whole);
}

void fuzz_text(Str input) {
  if (!extbinary_recognize(input) && !gcov_recognize(input))
    fuzz_profile(input);
}

void fuzz_extbinary(Str input) {
  if (extbinary_recognize(input))
    fuzz_profile(input);
}

void fuzz_gcov(Str input) {
  if (gcov_recognize(input))
    fuzz_profile(input);
}

/* A compile parses the names in a profile too. */
void fuzz_rust_name(Str input) {
  fuzz_require(!rust_name_key(input) || rust_name_is_mangled(input), "only Rust's names have keys");
}
