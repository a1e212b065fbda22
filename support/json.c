#include "support/json.h"

#include "support/text.h"

#include <inttypes.h>
#include <stdio.h>

static void write_string(Buffer *out, Str text) {
  buffer_byte(out, '"');
  while (text.length) {
    size_t length = text_character_length(text);
    unsigned char first = (unsigned char)text.data[0];
    /* In UTF-8, U+0080 to U+00BF are 0xc2 and then the code itself. */
    unsigned code = length == 2 && first == 0xc2 ? (unsigned char)text.data[1] : first;
    bool is_control = code < ' ' || (code >= 0x7f && code < 0xa0);
    if (!length || is_control || code == '"' || code == '\\') {
      char escape[sizeof "\\ufffd"];
      snprintf(escape, sizeof escape, "\\u%04x", length ? code : 0xfffdU);
      buffer_text(out, escape);
      length += !length;
    } else {
      buffer_append(out, (Str){text.data, length});
    }
    text = (Str){text.data + length, text.length - length};
  }
  buffer_byte(out, '"');
}

static void start_value(Json *json, const char *key) {
  if (json->needs_comma)
    buffer_byte(json->out, ',');
  json->needs_comma = true;
  if (key) {
    write_string(json->out, str_from(key));
    buffer_byte(json->out, ':');
  }
}

void json_open(Json *json, const char *key, char bracket) {
  start_value(json, key);
  buffer_byte(json->out, bracket);
  json->needs_comma = false;
}

void json_close(Json *json, char bracket) {
  buffer_byte(json->out, bracket);
  json->needs_comma = true;
}

void json_text(Json *json, const char *key, Str text) {
  start_value(json, key);
  write_string(json->out, text);
}

void json_number(Json *json, const char *key, uint64_t number) {
  start_value(json, key);
  buffer_decimal(json->out, number);
}

void json_signed(Json *json, const char *key, int64_t number) {
  start_value(json, key);
  if (number < 0)
    buffer_byte(json->out, '-');
  buffer_decimal(json->out, number < 0 ? 0 - (uint64_t)number : (uint64_t)number);
}

void json_bool(Json *json, const char *key, bool value) {
  start_value(json, key);
  buffer_text(json->out, value ? "true" : "false");
}

void json_null(Json *json, const char *key) {
  start_value(json, key);
  buffer_text(json->out, "null");
}

void json_real(Json *json, const char *key, double number) {
  /* Not %f, whose decimal point follows the locale of the plugin's host. */
  enum { ONE = 1000000000 };
  uint64_t parts = number > 0 ? (uint64_t)((number < ONE ? number : ONE) * ONE + 0.5) : 0;
  char text[sizeof "18446744073.709551615"];
  snprintf(text, sizeof text, "%" PRIu64 ".%09" PRIu64, parts / ONE, parts % ONE);
  start_value(json, key);
  buffer_text(json->out, text);
}

void json_fraction(Json *json, const char *key, double fraction) {
  json_real(json, key, fraction >= 1 ? 1 : fraction);
}
