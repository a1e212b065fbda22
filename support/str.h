/* A borrowed piece of text, not NUL-terminated. */
#ifndef AFDO_SUPPORT_STR_H
#define AFDO_SUPPORT_STR_H

#include "support/arena.h"

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

typedef struct Str {
  const char *data;
  size_t length;
} Str;

/* The arguments of "%.*s": the whole text, or as much of it as a message should quote. */
#define STR_ARG(text) (int)(text).length, (text).data
#define STR_EXCERPT(text) (int)((text).length < 80 ? (text).length : 80), (text).data

Str str_from(const char *text);

/* The copy is NUL-terminated. */
Str str_copy(Arena *arena, Str text);

bool str_equal(Str a, Str b);
bool str_is(Str text, const char *other);
bool str_contains(Str text, const char *part);

/* Orders by unsigned bytes, a prefix first. */
int str_compare(Str a, Str b);

/* The same, for vec_sort and bsearch. */
int compare_strs(const void *a, const void *b);

/* Without the spaces, tabs and carriage returns at either end. */
Str str_trim(Str text);

bool str_starts_with(Str text, const char *prefix);

/* If `text` starts with `prefix`, removes that and returns true. */
bool str_take_prefix(Str *text, const char *prefix);

/* Removes and returns what precedes the first separator, or everything if there is none. */
Str str_take_until(Str *text, const char *separator);

/* Whether a list with commas has this item, apart from blanks around it. */
bool str_lists(Str list, Str item);

/* Removes and returns the first word, and the blanks after it. */
Str str_take_word(Str *text);

/* Splits at the last separator. Returns false, and changes nothing, if there is none. */
bool str_split_last(Str text, char separator, Str *before, Str *after);

bool str_is_digits(Str text);

/* Parses a decimal number. Returns false if the text is anything else or passes `limit`. */
bool str_to_number(Str text, uint64_t limit, uint64_t *number);

/* The same for a hexadecimal number, which may start with 0x. */
bool str_to_hex(Str text, uint64_t *number);

#endif
