#include "tools/afdo/report/fields.h"

Fields fields_of(const json_t *value, Error *error) {
  if (!json_is_object(value))
    error_set(error, "expected an object");
  return (Fields){value, error, !json_is_object(value)};
}

void fields_refuse(Fields *fields, const char *key, const char *complaint) {
  if (!fields->failed)
    error_set(fields->error, "'%s' %s", key, complaint);
  fields->failed = true;
}

bool fields_have(const Fields *fields, const char *key) {
  return json_object_get(fields->object, key);
}

static const json_t *member(Fields *fields, const char *key, Need need, json_type type,
                            const char *complaint) {
  const json_t *value = json_object_get(fields->object, key);
  if (value && (json_is_false(value) ? JSON_TRUE : json_typeof(value)) == type)
    return value;
  if (value || need == REQUIRED)
    fields_refuse(fields, key, value ? complaint : "is missing");
  return NULL;
}

Str fields_text(Fields *fields, const char *key, Need need) {
  const json_t *value = member(fields, key, need, JSON_STRING, "is not a string");
  return value ? (Str){json_string_value(value), json_string_length(value)} : str_from("");
}

uint64_t fields_count(Fields *fields, const char *key, Need need) {
  double number = json_real_value(member(fields, key, need, JSON_REAL, "is not a number"));
  if (number == 0x1p64) /* what the largest counts round to */
    return UINT64_MAX;
  if (number >= 0 && number < 0x1p64 && (double)(uint64_t)number == number)
    return (uint64_t)number;
  fields_refuse(fields, key, "is not a count");
  return 0;
}

int64_t fields_cost(Fields *fields, const char *key) {
  double number = json_real_value(member(fields, key, OPTIONAL, JSON_REAL, "is not a number"));
  if (number >= INT32_MIN && number <= INT32_MAX)
    return (int64_t)number;
  fields_refuse(fields, key, "is out of range");
  return 0;
}

bool fields_flag(Fields *fields, const char *key, Need need) {
  const json_t *value = member(fields, key, need, JSON_TRUE, "is neither true nor false");
  return json_is_true(value);
}

const json_t *fields_array(Fields *fields, const char *key) {
  return member(fields, key, REQUIRED, JSON_ARRAY, "is not an array");
}
