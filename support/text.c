#include "support/text.h"

#include "support/buffer.h"

#include <stdio.h>
#include <string.h>

static void append_character(Buffer *out, uint32_t code) {
  int extra = code < 0x80 ? 0 : code < 0x800 ? 1 : code < 0x10000 ? 2 : 3;
  uint32_t lead = extra ? 0xff80U >> extra : 0;
  buffer_byte(out, (char)(lead | code >> 6 * extra));
  while (extra--)
    buffer_byte(out, (char)(0x80 | (code >> 6 * extra & 0x3f)));
}

/* iconv would load a shared library into the host for these few lines. */
static Str from_utf16(Arena *arena, Str bytes, size_t high_byte) {
  Buffer out = {.arena = arena};
  const uint8_t *data = (const uint8_t *)bytes.data;
  uint32_t surrogate = 0;
  for (size_t i = 0; i + 1 < bytes.length; i += 2) {
    uint32_t unit = (uint32_t)data[i + high_byte] << 8 | data[i + 1 - high_byte];
    if ((unit & 0xfc00) == 0xd800) {
      surrogate = 0x10000 + ((unit & 0x3ff) << 10);
      continue;
    }
    append_character(&out, surrogate ? surrogate + (unit & 0x3ff) : unit);
    surrogate = 0;
  }
  return buffer_contents(&out);
}

Str text_as_utf8(Arena *arena, Str bytes) {
  if (str_take_prefix(&bytes, "\xff\xfe"))
    return from_utf16(arena, bytes, 1);
  if (str_take_prefix(&bytes, "\xfe\xff"))
    return from_utf16(arena, bytes, 0);
  str_take_prefix(&bytes, "\xef\xbb\xbf");
  return bytes;
}

bool text_is_utf16(Str bytes) {
  return str_starts_with(bytes, "\xff\xfe") || str_starts_with(bytes, "\xfe\xff");
}

/* It looks a short way at a time, since a file may have only one of the two line ends. */
static size_t line_length(Str text) {
  enum { STEP = 1024 };
  for (size_t start = 0; start < text.length; start += STEP) {
    const char *from = text.data + start;
    size_t length = text.length - start < STEP ? text.length - start : STEP;
    const char *feed = memchr(from, '\n', length);
    const char *carriage = memchr(from, '\r', feed ? (size_t)(feed - from) : length);
    if (carriage || feed)
      return (size_t)((carriage ? carriage : feed) - text.data);
  }
  return text.length;
}

Str text_take_line(Str *text) {
  Str line = {text->data, line_length(*text)};
  size_t taken = line.length;
  taken += taken < text->length && text->data[taken] == '\r';
  taken += taken < text->length && text->data[taken] == '\n';
  *text = (Str){text->data + taken, text->length - taken};
  return line;
}

size_t text_character_length(Str text) {
  static const uint32_t LEAST[] = {0, 0, 0x80, 0x800, 0x10000};
  const uint8_t *data = (const uint8_t *)text.data;
  if (!text.length || data[0] < 0x80)
    return text.length ? 1 : 0;
  size_t length = data[0] < 0xc0 ? 0 : data[0] < 0xe0 ? 2 : data[0] < 0xf0 ? 3 : 4;
  if (!length || length > text.length || data[0] > 0xf4)
    return 0;
  uint32_t code = data[0] & 0x7fU >> length;
  for (size_t i = 1; i < length; i++) {
    if ((data[i] & 0xc0) != 0x80)
      return 0;
    code = code << 6 | (data[i] & 0x3f);
  }
  bool is_surrogate = code >= 0xd800 && code < 0xe000;
  return code < LEAST[length] || code > 0x10ffff || is_surrogate ? 0 : length;
}

/* Controls, line separators, and the marks that turn the direction of the text after them. */
static bool steers_terminal(const uint8_t *bytes, size_t length) {
  if (length == 1)
    return bytes[0] < ' ' || bytes[0] == 0x7f;
  if (length == 2)
    return bytes[0] == 0xc2 && bytes[1] < 0xa0;
  unsigned code = (bytes[0] & 0xfU) << 12 | (bytes[1] & 0x3fU) << 6 | (bytes[2] & 0x3fU);
  return length == 3 && ((code >= 0x2028 && code <= 0x202e) || (code >= 0x2066 && code <= 0x2069));
}

const char *text_printable(Arena *arena, Str text) {
  Buffer out = {.arena = arena};
  buffer_room(&out, text.length + 1);
  while (text.length) {
    size_t length = text_character_length(text);
    if (length && !steers_terminal((const uint8_t *)text.data, length)) {
      buffer_append(&out, (Str){text.data, length});
    } else {
      char escape[sizeof "\\xff"];
      snprintf(escape, sizeof escape, "\\x%02x", (unsigned char)text.data[0]);
      buffer_text(&out, escape);
      length = 1;
    }
    text = (Str){text.data + length, text.length - length};
  }
  buffer_byte(&out, '\0');
  return out.data;
}
