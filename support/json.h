/* Writes JSON as it goes. The plugin uses it too, where a library's tree of values would cost more
 * than the compile, and could not hold a 64-bit count.
 *
 * `key` is the member's name inside an object, and NULL elsewhere. */
#ifndef AFDO_SUPPORT_JSON_H
#define AFDO_SUPPORT_JSON_H

#include "support/buffer.h"

/* Start one as `(Json){.out = buffer}`. */
typedef struct Json {
  Buffer *out;
  bool needs_comma;
} Json;

/* `bracket` is one of {[ for json_open, and its partner for json_close. */
void json_open(Json *json, const char *key, char bracket);
void json_close(Json *json, char bracket);

/* Bytes that are not UTF-8 become U+FFFD. No control character is written raw. */
void json_text(Json *json, const char *key, Str text);
void json_number(Json *json, const char *key, uint64_t number);
void json_signed(Json *json, const char *key, int64_t number);
void json_bool(Json *json, const char *key, bool value);
void json_null(Json *json, const char *key);

/* To nine places: a number from 0 to a billion, and one from 0 to 1. */
void json_real(Json *json, const char *key, double number);
void json_fraction(Json *json, const char *key, double fraction);

#endif
