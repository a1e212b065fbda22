#include "support/json.h"

#include "support/text.h"

#include <stdio.h>

static void write_string(Buffer *out, Str text) {
  buffer_byte(out, '"');
  while (text.length) {
    size_t length = text_character_length(text);
    unsigned char first = (unsigned char)text.data[0];
    if (!length || first < ' ' || first == '"' || first == '\\') {
      char escape[sizeof "\\ufffd"];
      snprintf(escape, sizeof escape, "\\u%04x", length ? first : 0xfffdU);
      buffer_text(out, escape);
      length = 1;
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
