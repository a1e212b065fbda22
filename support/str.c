#include "support/str.h"

#include <string.h>

Str str_from(const char *text) {
  return (Str){text, strlen(text)};
}

Str str_copy(Arena *arena, Str text) {
  return (Str){arena_string(arena, text.data, text.length), text.length};
}

bool str_equal(Str a, Str b) {
  return a.length == b.length && str_compare(a, b) == 0;
}

bool str_is(Str text, const char *other) {
  return str_equal(text, str_from(other));
}

/* Parts are a few bytes long, and memmem would spend longer on its tables than on the search. */
static const char *find(Str text, const char *part) {
  size_t length = strlen(part);
  while (text.length >= length) {
    const char *first = memchr(text.data, part[0], text.length - length + 1);
    if (!first || length == 1 || memcmp(first, part, length) == 0)
      return first;
    text = (Str){first + 1, text.length - (size_t)(first + 1 - text.data)};
  }
  return NULL;
}

bool str_contains(Str text, const char *part) {
  return find(text, part) != NULL;
}

int str_compare(Str a, Str b) {
  size_t common = a.length < b.length ? a.length : b.length;
  int order = common ? memcmp(a.data, b.data, common) : 0;
  return order ? order : (a.length > b.length) - (a.length < b.length);
}

int compare_strs(const void *a, const void *b) {
  return str_compare(*(const Str *)a, *(const Str *)b);
}

static bool is_blank(char c) {
  return c == ' ' || c == '\t' || c == '\r';
}

Str str_trim(Str text) {
  while (text.length && is_blank(text.data[0]))
    text = (Str){text.data + 1, text.length - 1};
  while (text.length && is_blank(text.data[text.length - 1]))
    text.length--;
  return text;
}

bool str_starts_with(Str text, const char *prefix) {
  return str_take_prefix(&text, prefix);
}

bool str_take_prefix(Str *text, const char *prefix) {
  size_t length = strlen(prefix);
  if (text->length < length || memcmp(text->data, prefix, length) != 0)
    return false;
  *text = (Str){text->data + length, text->length - length};
  return true;
}

Str str_take_until(Str *text, const char *separator) {
  const char *found = find(*text, separator);
  Str taken = {text->data, found ? (size_t)(found - text->data) : text->length};
  size_t removed = taken.length + (found ? strlen(separator) : 0);
  if (removed)
    *text = (Str){text->data + removed, text->length - removed};
  return taken;
}

bool str_lists(Str list, Str item) {
  while (list.length)
    if (str_equal(str_trim(str_take_until(&list, ",")), item))
      return true;
  return false;
}

Str str_take_word(Str *text) {
  Str word = {text->data, 0};
  while (word.length < text->length && !is_blank(text->data[word.length]))
    word.length++;
  *text = str_trim((Str){text->data + word.length, text->length - word.length});
  return word;
}

bool str_split_last(Str text, char separator, Str *before, Str *after) {
  const char *found = text.length ? memrchr(text.data, separator, text.length) : NULL;
  if (!found)
    return false;
  size_t length = (size_t)(found - text.data);
  *before = (Str){text.data, length};
  *after = (Str){found + 1, text.length - length - 1};
  return true;
}

bool str_is_digits(Str text) {
  for (size_t i = 0; i < text.length; i++)
    if (text.data[i] < '0' || text.data[i] > '9')
      return false;
  return text.length > 0;
}

bool str_to_number(Str text, uint64_t limit, uint64_t *number) {
  uint64_t value = 0;
  for (size_t i = 0; i < text.length; i++) {
    unsigned digit = (unsigned)(text.data[i] - '0');
    if (digit > 9 || __builtin_mul_overflow(value, 10, &value) ||
        __builtin_add_overflow(value, digit, &value))
      return false;
  }
  *number = value;
  return text.length > 0 && value <= limit;
}

bool str_to_hex(Str text, uint64_t *number) {
  str_take_prefix(&text, "0x");
  *number = 0;
  for (size_t i = 0; i < text.length; i++) {
    unsigned digit = (unsigned)(text.data[i] - '0'),
             letter = (unsigned)((text.data[i] | 0x20) - 'a');
    if ((digit > 9 && letter > 5) || *number >> 60)
      return false;
    *number = *number << 4 | (digit <= 9 ? digit : letter + 10);
  }
  return text.length > 0;
}
