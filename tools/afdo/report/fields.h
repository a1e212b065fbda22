/* Typed members of parsed JSON objects.
 *
 * The first fault is kept, and a faulty or absent member reads as empty, so a reader checks once
 * for each object. Numbers must have been decoded as reals: a count may pass 2^63. */
#ifndef AFDO_TOOLS_AFDO_REPORT_FIELDS_H
#define AFDO_TOOLS_AFDO_REPORT_FIELDS_H

#include "support/error.h"
#include "support/str.h"

#include <jansson.h>

typedef enum Need { OPTIONAL, REQUIRED } Need;

typedef struct Fields {
  const json_t *object;
  Error *error;
  bool failed;
} Fields;

/* It is a fault if `value` is no object. */
Fields fields_of(const json_t *value, Error *error);

bool fields_have(const Fields *fields, const char *key);

/* The text lasts as long as the parsed value. */
Str fields_text(Fields *fields, const char *key, Need need);
uint64_t fields_count(Fields *fields, const char *key, Need need);
int64_t fields_cost(Fields *fields, const char *key);
bool fields_flag(Fields *fields, const char *key, Need need);
const json_t *fields_array(Fields *fields, const char *key);

/* Notes a fault that the reader has found: "'KEY' COMPLAINT". */
void fields_refuse(Fields *fields, const char *key, const char *complaint);

#endif
