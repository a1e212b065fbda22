/* The plugin's options. docs/plugin.md lists them.
 *
 * Each has three spellings. A pass parameter beats a flag, and a flag beats the environment. */
#ifndef AFDO_PASS_OPTIONS_H
#define AFDO_PASS_OPTIONS_H

#include "support/arena.h"
#include "support/error.h"

#include <stdint.h>

typedef enum OptionId {
  OPTION_PROFILE,
  OPTION_INLINER,
  OPTION_GROWTH_LIMIT,
  OPTION_LIMIT_MIN,
  OPTION_LIMIT_MAX,
  OPTION_HOT_THRESHOLD,
  OPTION_COLD_THRESHOLD,
  OPTION_REPORT_DIR,
  OPTION_COUNT
} OptionId;

typedef enum InlinerKind { INLINER_PRIORITY, INLINER_REPLAY, INLINER_NONE } InlinerKind;

typedef struct OptionValue {
  const char *text; /* NULL if the option was not given */
  int64_t number;   /* for `inliner`, an InlinerKind; the default if it was not given */
} OptionValue;

typedef struct Options {
  OptionValue values[OPTION_COUNT];
} Options;

/* `parameters` is "NAME=VALUE;…" or NULL. Fails on an unknown name or a value that does not fit. */
bool options_read(Arena *arena, const char *parameters, Options *options, Error *error);

#endif
