#include "support/name.h"

#include "support/vec.h"

#include <md5.h>
#include <xxhash.h>

#define UNIQUE_MARK ".__uniq."

static void md5_of(Str text, uint8_t digest[MD5_DIGEST_LENGTH]) {
  MD5_CTX md5;
  MD5Init(&md5);
  if (text.length)
    MD5Update(&md5, (const uint8_t *)text.data, text.length);
  MD5Final(digest, &md5);
}

Guid name_guid(Str name) {
  uint8_t digest[MD5_DIGEST_LENGTH];
  md5_of(name, digest);
  Guid guid = 0;
  for (int i = 7; i >= 0; i--)
    guid = guid << 8 | digest[i];
  return guid;
}

uint64_t name_hash(Str name) {
  return XXH3_64bits(name.data, name.length);
}

/* What LLVM and GCC call the copies and pieces that they make of a function. */
static bool is_clone_mark(Str word, bool has_number) {
  static const char *const NUMBERED[] = {"llvm",      "part",        "cold",  "isra",
                                         "constprop", "specialized", "__part"};
  static const char *const PLAIN[] = {"cold", "cfi", "cfi_jt", "localalias"};
  for (size_t i = 0; i < (has_number ? COUNT_OF(NUMBERED) : COUNT_OF(PLAIN)); i++)
    if (str_is(word, has_number ? NUMBERED[i] : PLAIN[i]))
      return true;
  return false;
}

Str name_canonical(Str name) {
  for (Str rest, last; str_split_last(name, '.', &rest, &last); name = rest) {
    bool has_number = str_is_digits(last);
    if ((has_number && !str_split_last(rest, '.', &rest, &last)) || !rest.length ||
        !is_clone_mark(last, has_number))
      break;
  }
  return name;
}

/* The path's MD5, as one big-endian number in decimal. */
Str name_unique_suffix(Arena *arena, Str source_path) {
  uint8_t digest[MD5_DIGEST_LENGTH];
  md5_of(source_path, digest);
  unsigned __int128 number = 0;
  for (size_t i = 0; i < sizeof digest; i++)
    number = number << 8 | digest[i];
  char digits[40] = "", *first = digits + sizeof digits - 1;
  do
    *--first = (char)('0' + number % 10);
  while (number /= 10);
  return str_from(arena_printf(arena, UNIQUE_MARK "%s", first));
}

Str name_with_suffix(Arena *arena, Str stem, Str suffix) {
  if (str_starts_with(stem, "_Z"))
    return str_from(arena_printf(arena, "%.*s%.*s", STR_ARG(stem), STR_ARG(suffix)));
  return str_from(
      arena_printf(arena, "_ZL%zu%.*sv%.*s", stem.length, STR_ARG(stem), STR_ARG(suffix)));
}

bool name_split_unique(Str name, Str *stem, Str *suffix) {
  Str rest, number, kind;
  if (!str_split_last(name, '.', &rest, &number) || !str_is_digits(number) ||
      !str_split_last(rest, '.', &rest, &kind) || !str_is(kind, "__uniq"))
    return false;
  *stem = rest;
  *suffix = (Str){name.data + rest.length, name.length - rest.length};
  return true;
}

Str name_in_c(Str stem) {
  size_t digits = 0;
  uint64_t length;
  if (!str_take_prefix(&stem, "_ZL"))
    return (Str){"", 0};
  while (digits < stem.length && str_is_digits((Str){stem.data + digits, 1}))
    digits++;
  bool fits = str_to_number((Str){stem.data, digits}, stem.length - digits, &length);
  return (Str){stem.data + digits, fits ? length : 0};
}

bool name_is_uniqued(Str name) {
  return str_contains(name, UNIQUE_MARK);
}
