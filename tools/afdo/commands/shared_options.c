#include "tools/afdo/commands/shared_options.h"

#include "tools/profgen/binary/binary.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

bool option_add_binary(OptionUse use, void *field, Error *error) {
  (void)error;
  BinaryPaths *binaries = field;
  vec_push(use.arena, binaries, (BinaryPath){use.text, NULL});
  return true;
}

bool option_set_debug_file(OptionUse use, void *field, Error *error) {
  BinaryPaths *binaries = field;
  if (!binaries->count)
    return fail(error, "--debug-file must follow its --binary");
  binaries->items[binaries->count - 1].debug_path = use.text;
  return true;
}

bool option_set_gcov_version(OptionUse use, void *field, Error *error) {
  (void)error;
  *(unsigned *)field = use.choice + 1;
  return true;
}

bool option_set_top(OptionUse use, void *field, Error *error) {
  uint64_t number = 0;
  if (strcmp(use.text, "all") != 0 && !str_to_number(str_from(use.text), UINT64_MAX, &number))
    return fail(error, "--top is a number or 'all', not '%s'", use.text);
  *(uint32_t *)field = number && number < NO_LIMIT ? (uint32_t)number : NO_LIMIT;
  return true;
}

bool options_check_format(WriteOptions options, Error *error) {
  if (options.gcov_version && options.format != FORMAT_GCOV)
    return fail(error, "--gcov-version needs --format gcov");
  if (options.format != FORMAT_EXTBINARY && (options.md5_names || options.compress))
    return fail(error, "--md5-names and --compress need --format extbinary");
  return true;
}

bool options_parse_real(const char *text, const char *unit, double *number, bool *has_unit) {
  char *end;
  *number = strtod(text, &end);
  *has_unit = strcmp(end, unit) == 0;
  return end != text && (!*end || *has_unit) && isfinite(*number);
}

bool option_set_time_limit(OptionUse use, void *field, Error *error) {
  double *seconds = field;
  bool has_unit;
  return (options_parse_real(use.text, "s", seconds, &has_unit) && *seconds > 0) ||
         fail(error, "--time-limit is a number of seconds above 0, not '%s'", use.text);
}
