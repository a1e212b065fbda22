/* The plugin's options. docs/reference/plugin.md lists them.
 *
 * Each has three spellings. A pass parameter beats a flag, and a flag beats the environment. */
#ifndef AFDO_PASS_SESSION_OPTIONS_H
#define AFDO_PASS_SESSION_OPTIONS_H

#include "support/arena.h"
#include "support/error.h"

#include <stdint.h>

typedef enum OptionId {
  OPTION_PROFILE,
  OPTION_INLINER,
  OPTION_GROWTH_LIMIT,
  OPTION_LIMIT_MIN,
  OPTION_LIMIT_MAX,
  OPTION_FRAME_LIMIT,
  OPTION_HOT_THRESHOLD,
  OPTION_COLD_THRESHOLD,
  OPTION_REPORT_DIR,
  OPTION_STATIC_NAMES,
  OPTION_PROBES,
  OPTION_STALE,
  OPTION_UNSAMPLED,
  OPTION_REMAPPING_FILE,
  OPTION_WARNINGS,
  OPTION_DUMP_DIR,
  OPTION_STOP_AFTER,
  OPTION_DISABLE,
  OPTION_ENABLE,
  OPTION_ROOT,
  OPTION_COUNT
} OptionId;

typedef enum InlinerKind { INLINER_PRIORITY, INLINER_REPLAY, INLINER_NONE } InlinerKind;

typedef enum StaticNames { STATIC_NAMES_UNIQUE, STATIC_NAMES_PLAIN } StaticNames;

typedef enum KeptProbes { PROBES_SPARSE, PROBES_ALL, PROBES_NONE } KeptProbes;

typedef enum StaleSamples { STALE_MATCH, STALE_DROP } StaleSamples;

typedef enum UnsampledCode { UNSAMPLED_NEUTRAL, UNSAMPLED_COLD } UnsampledCode;

typedef enum WarningMode { WARNINGS_ON, WARNINGS_OFF, WARNINGS_ERROR } WarningMode;

typedef struct OptionValue {
  const char *text; /* NULL if the option was not given */
  int64_t number;   /* for a word, one of the above; the default if it was not given */
} OptionValue;

typedef struct Options {
  OptionValue values[OPTION_COUNT];
} Options;

/* The folder for decision records, or NULL. Without the option it is the one that `afdo optimize`
 * names in a variable of its own, which leaves no trace in bitcode. */
const char *options_report_dir(const Options *options);

/* As a pass parameter spells it. */
const char *options_name(OptionId id);

/* `parameters` is "NAME=VALUE;…". `carried` lists the compile's "NAME=VALUE" up to a NULL, and
 * every spelling beats it. Either may be NULL. Fails on an unknown name or a value that does not
 * fit. */
bool options_read(Arena *arena, const char *parameters, const char *const *carried,
                  Options *options, Error *error);

#endif
