#include "support/name.h"

#include "support/map.h"
#include "support/rust_name.h"
#include "support/vec.h"

#include <inttypes.h>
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
  static const char *const NUMBERED[] = {"llvm",        "part",   "cold",     "isra",   "constprop",
                                         "specialized", "__part", "lto_priv", "memprof"};
  static const char *const PLAIN[] = {"cold", "eh", "cfi", "cfi_jt", "localalias"};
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

/* Whether the name is REST.KIND.NUMBER. */
static bool split_numbered(Str name, const char *kind, Str *rest) {
  Str number, word;
  return str_split_last(name, '.', rest, &number) && str_is_digits(number) &&
         str_split_last(*rest, '.', rest, &word) && str_is(word, kind);
}

bool name_split_unique(Str name, Str *stem, Str *suffix) {
  Str rest;
  if (!split_numbered(name, "__uniq", &rest))
    return false;
  *stem = rest;
  *suffix = (Str){name.data + rest.length, name.length - rest.length};
  return true;
}

/* Takes an identifier that follows its length, as in 3foo. Empty if there is none. */
static Str take_identifier(Str *text) {
  size_t digits = 0;
  uint64_t length;
  while (digits < text->length && str_is_digits((Str){text->data + digits, 1}))
    digits++;
  if (!str_to_number((Str){text->data, digits}, text->length - digits, &length))
    return (Str){"", 0};
  Str identifier = {text->data + digits, length};
  *text = (Str){identifier.data + length, text->length - digits - length};
  return identifier;
}

Str name_in_c(Str stem) {
  return str_take_prefix(&stem, "_ZL") ? take_identifier(&stem) : (Str){"", 0};
}

uint64_t name_stem_hash(Str name) {
  uint64_t hash = rust_name_key(name);
  if (hash)
    return hash;
  name_split_unique(name, &name, &(Str){0});
  if (!str_take_prefix(&name, "_Z"))
    return name.length ? key_extend(0, name_hash(name)) : 0;
  bool is_nested = str_take_prefix(&name, "N");
  str_take_prefix(&name, "K");
  do {
    str_take_prefix(&name, "L");
    Str identifier = take_identifier(&name);
    if (!identifier.length || str_starts_with(name, "I"))
      return 0;
    hash =
        str_starts_with(identifier, "_GLOBAL__N") ? hash : key_extend(hash, name_hash(identifier));
  } while (is_nested && !str_starts_with(name, "E"));
  return hash;
}

Str name_of_local(Str name) {
  Str none = {"", 0}, identifier;
  if (!str_take_prefix(&name, "_Z"))
    return none;
  bool is_nested = str_take_prefix(&name, "N"), is_local = false;
  str_take_prefix(&name, "K");
  do {
    is_local |= str_take_prefix(&name, "L");
    identifier = take_identifier(&name);
    if (!identifier.length || str_starts_with(name, "I"))
      return none;
    is_local |= str_starts_with(identifier, "_GLOBAL__N");
  } while (is_nested && !str_starts_with(name, "E"));
  return is_local ? identifier : none;
}

Str name_with_body(Arena *arena, Str name, uint64_t tag) {
  return str_from(arena_printf(arena, "%.*s.__body.%" PRIu64, STR_ARG(name), tag));
}

Str name_without_body(Str name) {
  Str rest;
  return split_numbered(name, "__body", &rest) ? rest : name;
}

bool name_has_module(Str name) {
  bool is_d =
      str_starts_with(name, "_D") && name.length > 2 && str_is_digits((Str){name.data + 2, 1});
  return is_d || rust_name_is_mangled(name);
}

bool name_is_destructor(Str name) {
  static const char *const ENDINGS[] = {"D0Ev", "D1Ev", "D2Ev", "D0B", "D1B", "D2B"}; /* B: a tag */
  if (!str_starts_with(name, "_ZN") && !str_starts_with(name, "_ZZ"))
    return false;
  for (size_t i = 0; i < COUNT_OF(ENDINGS); i++)
    if (str_contains(name, ENDINGS[i]))
      return true;
  return false;
}

bool name_is_uniqued(Str name) {
  return str_contains(name, UNIQUE_MARK);
}
