#include "support/text.h"

#include "support/buffer.h"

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

Str text_take_line(Str *text) {
  size_t length = 0;
  while (length < text->length && text->data[length] != '\n' && text->data[length] != '\r')
    length++;
  Str line = {text->data, length};
  *text = (Str){text->data + length, text->length - length};
  str_take_prefix(text, "\r");
  str_take_prefix(text, "\n");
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
