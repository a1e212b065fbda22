/* A v0 name must be parsed to find its hashes. It also refers back to its own parts by their
 * offsets, which move when a hash gains or loses a digit. The grammar is in the rustc book, under
 * "v0 Symbol Format". A demangler would not do: it leaves out the crate that instantiated a
 * function, and its text can grow exponentially. */
#include "support/rust_name.h"

#include "support/cursor.h"
#include "support/map.h"
#include "support/name.h"

#include <ctype.h>
#include <stdlib.h>

/* As in rustc's own demangler. */
enum { MAX_DEPTH = 500 };

enum { LEGACY_HASH_DIGITS = 16 };

/* What follows each tag. In these productions:
 *
 *   t  a type, a path or a generic argument    i  an identifier
 *   c  a constant                              n  a number, up to its underscore
 *   f  the fields of a constant                x  any byte
 *   w  the pattern of a type                   a  an ABI
 *   m  a named field                           d  a trait of a dyn type
 *
 *   *t  any number of t, up to an E            ?Ln  n, if an L comes first
 *   -   a disambiguator that is left out: a crate's hash, or the number of an impl in its module
 *   .   nothing */
enum { TAG_COUNT = 128 };
static const char *const TYPES[TAG_COUNT] = {
    ['C'] = "-i",  ['M'] = "-tt",  ['X'] = "-ttt",        ['Y'] = "tt",     ['N'] = "xti",
    ['I'] = "t*t", ['A'] = "tc",   ['S'] = "t",           ['T'] = "*t",     ['P'] = "t",
    ['O'] = "t",   ['R'] = "?Lnt", ['Q'] = "?Lnt",        ['D'] = "?Gn*dt", ['W'] = "tw",
    ['L'] = "n",   ['K'] = "c",    ['F'] = "?Gn?U.?Ka*tt"};
static const char *const CONSTANTS[TAG_COUNT] = {['p'] = "",   ['R'] = "c",  ['Q'] = "c",
                                                 ['A'] = "*c", ['T'] = "*c", ['V'] = "tf"};
static const char *const FIELDS[TAG_COUNT] = {['U'] = "", ['T'] = "*c", ['S'] = "*m"};
static const char *const PATTERNS[TAG_COUNT] = {['R'] = "cc", ['O'] = "*w", ['N'] = ""};

static const char MALFORMED[] = "it is not a v0 name";

typedef struct Parser {
  Cursor cursor;  /* from after the _R, as references count */
  uint64_t *keys; /* by offset: that of the part which starts there, once it has ended */
  unsigned depth;
} Parser;

/* 0 at the end, and after a failure. */
static unsigned char peek(const Parser *parser) {
  const Cursor *cursor = &parser->cursor;
  return cursor_left(cursor) ? (unsigned char)cursor->bytes.data[cursor->position] : 0;
}

static bool take(Parser *parser, char tag) {
  return peek(parser) == (unsigned char)tag && cursor_fixed(&parser->cursor, 1);
}

/* In base 62, and less one. A longer one than 64 bits wraps around, which is as good for a key. */
static uint64_t take_number(Parser *parser) {
  static const char DIGITS[] = "0123456789abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ";
  if (take(parser, '_'))
    return 0;
  uint64_t number = 0;
  while (!take(parser, '_') && !parser->cursor.problem) {
    const char *digit = memchr(DIGITS, (int)cursor_fixed(&parser->cursor, 1), sizeof DIGITS - 1);
    if (digit)
      number = number * (sizeof DIGITS - 1) + (uint64_t)(digit - DIGITS);
    else
      cursor_fail(&parser->cursor, MALFORMED);
  }
  return number + 1;
}

static uint64_t take_disambiguator(Parser *parser) {
  return take(parser, 's') ? take_number(parser) + 1 : 0;
}

static uint64_t take_identifier(Parser *parser) {
  uint64_t disambiguator = take_disambiguator(parser), length = 0;
  take(parser, 'u');
  if (!isdigit(peek(parser)))
    cursor_fail(&parser->cursor, MALFORMED);
  if (!take(parser, '0'))
    while (isdigit(peek(parser)) && length <= cursor_left(&parser->cursor))
      length = length * 10 + cursor_fixed(&parser->cursor, 1) - '0';
  take(parser, '_');
  return key_extend(disambiguator, name_hash(cursor_bytes(&parser->cursor, length)));
}

static uint64_t take_production(Parser *parser, uint64_t key, const char *production);

/* A lower-case tag is a basic type, and `of_basic` is what follows one. */
static uint64_t take_tagged(Parser *parser, const char *const *productions, const char *of_basic) {
  size_t start = parser->cursor.position;
  int tag = (int)cursor_fixed(&parser->cursor, 1);
  const char *production = tag < TAG_COUNT ? productions[tag] : NULL;
  production = !production && islower(tag) ? of_basic : production;
  uint64_t key = 0;
  if (tag == 'B') {
    uint64_t offset = take_number(parser);
    key = offset < start ? parser->keys[offset] : 0;
  } else if (production && parser->depth < MAX_DEPTH) {
    parser->depth++;
    key = take_production(parser, key_extend(0, (uint64_t)tag), production);
    parser->depth--;
  }
  if (!key)
    cursor_fail(&parser->cursor, MALFORMED);
  return parser->keys[start] = key;
}

/* A trait is followed by its associated types. */
static uint64_t take_dyn_trait(Parser *parser) {
  uint64_t key = take_production(parser, 0, "t");
  while (take(parser, 'p'))
    key = take_production(parser, key, "it");
  return key;
}

static uint64_t take_part(Parser *parser, char kind) {
  switch (kind) {
  case 't':
    return take_tagged(parser, TYPES, "");
  case 'c':
    return take_tagged(parser, CONSTANTS, "n");
  case 'f':
    return take_tagged(parser, FIELDS, NULL);
  case 'w':
    return take_tagged(parser, PATTERNS, "");
  case 'm':
    return take_production(parser, 0, "ic");
  case 'i':
    return take_identifier(parser);
  case 'n':
    return take_number(parser);
  case 'x':
    return cursor_fixed(&parser->cursor, 1);
  case 'a':
    return take(parser, 'C') ? 1 : take_identifier(parser);
  case 'd':
    return take_dyn_trait(parser);
  default:
    return 0;
  }
}

static uint64_t take_production(Parser *parser, uint64_t key, const char *production) {
  for (const char *step = production; *step; step++) {
    if (*step == '-') {
      take_disambiguator(parser);
    } else if (*step == '*') {
      for (step++; !take(parser, 'E') && !parser->cursor.problem;)
        key = key_extend(key, take_part(parser, *step));
    } else if (*step == '?') {
      if (take(parser, step[1]))
        key = key_extend(key_extend(key, (uint64_t)step[1]), take_part(parser, step[2]));
      step += 2;
    } else {
      key = key_extend(key, take_part(parser, *step));
    }
  }
  return key;
}

static bool is_v0(Str name) {
  return str_take_prefix(&name, "_R") && name.length && isupper((unsigned char)name.data[0]);
}

/* The path may be followed by the crate that instantiated it, and then by a suffix. */
static uint64_t v0_key(Str name) {
  str_take_prefix(&name, "_R");
  /* A compile may come here for every name of a profile, and a new arena would clear far more. */
  Parser parser = {{.bytes = name}, calloc(name.length + 1, sizeof(uint64_t)), 0};
  if (!parser.keys)
    out_of_memory();
  uint64_t key = take_part(&parser, 't');
  if (isupper(peek(&parser)))
    key = key_extend(key, take_part(&parser, 't'));
  free(parser.keys);
  return parser.cursor.problem || (peek(&parser) && peek(&parser) != '.') ? 0 : key;
}

Str rust_name_legacy_hash(Str name) {
  enum { ENDING = sizeof "17hE" - 1 + LEGACY_HASH_DIGITS };
  Str none = {"", 0};
  name = name_without_body(name);
  if (name.length <= ENDING || name.data[name.length - 1] != 'E')
    return none;
  Str hash = {name.data + name.length - ENDING, ENDING - 1};
  return str_take_prefix(&hash, "17h") && str_to_hex(hash, &(uint64_t){0}) ? hash : none;
}

static Str legacy_path(Str name) {
  return (Str){name.data, (size_t)(rust_name_legacy_hash(name).data - name.data)};
}

Str rust_name_with_legacy_hash(Arena *arena, Str name, Str hash) {
  Str path = legacy_path(name);
  return str_from(arena_printf(arena, "%.*s%.*sE", STR_ARG(path), STR_ARG(hash)));
}

bool rust_name_is_mangled(Str name) {
  return is_v0(name) || rust_name_legacy_hash(name).length;
}

uint64_t rust_name_key(Str name) {
  if (is_v0(name))
    return v0_key(name);
  return rust_name_legacy_hash(name).length ? name_hash(legacy_path(name)) : 0;
}
