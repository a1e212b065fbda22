#include "pass/session/options.h"

#include "inliner/policy.h"
#include "pass/plugin.h"
#include "pass/shim/host_patches/table.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

typedef enum OptionType { TYPE_TEXT, TYPE_WORD, TYPE_SIZE, TYPE_COST } OptionType;

#define FLAG_PREFIX "afdo-"

static const struct {
  const char *flag;
  OptionType type;
  int64_t fallback;
  const char *help;
} OPTIONS[OPTION_COUNT] = {
    [OPTION_PROFILE] = {FLAG_PREFIX "profile", TYPE_TEXT, 0, "The sample profile to apply"},
    [OPTION_INLINER] = {FLAG_PREFIX "inliner", TYPE_WORD, INLINER_PRIORITY,
                        "Which calls to inline: priority, replay or none"},
    [OPTION_GROWTH_LIMIT] = {FLAG_PREFIX "inline-growth-limit", TYPE_SIZE, DEFAULT_GROWTH_LIMIT,
                             "A function may grow to its size times this"},
    [OPTION_LIMIT_MIN] = {FLAG_PREFIX "inline-limit-min", TYPE_SIZE, DEFAULT_LIMIT_MIN,
                          "Any function may grow to this many IR instructions"},
    [OPTION_LIMIT_MAX] = {FLAG_PREFIX "inline-limit-max", TYPE_SIZE, DEFAULT_LIMIT_MAX,
                          "No function grows once this many of its IR instructions run"},
    [OPTION_FRAME_LIMIT] = {FLAG_PREFIX "inline-frame-limit", TYPE_SIZE, DEFAULT_FRAME_LIMIT,
                            "Inlining may add this many bytes of variables to a stack frame"},
    [OPTION_HOT_THRESHOLD] = {FLAG_PREFIX "hot-inline-threshold", TYPE_COST, DEFAULT_HOT_THRESHOLD,
                              "A hot call is inlined if it costs less than this"},
    [OPTION_COLD_THRESHOLD] = {FLAG_PREFIX "cold-inline-threshold", TYPE_COST,
                               DEFAULT_COLD_THRESHOLD,
                               "Any other call is inlined if it costs less than this"},
    [OPTION_REPORT_DIR] = {FLAG_PREFIX "report-dir", TYPE_TEXT, 0,
                           "The folder that receives a decision record for each module"},
    [OPTION_STATIC_NAMES] = {FLAG_PREFIX "static-names", TYPE_WORD, STATIC_NAMES_UNIQUE,
                             "The symbols of static functions: unique or plain"},
    [OPTION_PROBES] = {FLAG_PREFIX "probes", TYPE_WORD, PROBES_SPARSE,
                       "The probes that the binary keeps: sparse, all or none"},
    [OPTION_STALE] = {FLAG_PREFIX "stale", TYPE_WORD, STALE_MATCH,
                      "The samples of code that has changed: match or drop"},
    [OPTION_UNSAMPLED] = {FLAG_PREFIX "unsampled", TYPE_WORD, UNSAMPLED_NEUTRAL,
                          "How code without samples is optimised: neutral or cold"},
    [OPTION_REMAPPING_FILE] =
        {FLAG_PREFIX "remapping-file", TYPE_TEXT, 0,
         "Says which C++ manglings are to be the same, as for -fprofile-remapping-file"},
    [OPTION_WARNINGS] = {FLAG_PREFIX "warnings", TYPE_WORD, WARNINGS_ON,
                         "The plugin's warnings: on, off or error"},
    [OPTION_DUMP_DIR] = {FLAG_PREFIX "dump-dir", TYPE_TEXT, 0,
                         "The folder that receives a file for each stage of each module"},
    [OPTION_STOP_AFTER] = {FLAG_PREFIX "stop-after", TYPE_SIZE, INT64_MAX,
                           "Make no more than this many changes in each module"},
    [OPTION_DISABLE] = {FLAG_PREFIX "disable", TYPE_TEXT, 0,
                        "Transformations to leave out, with commas between them"},
    [OPTION_ENABLE] = {FLAG_PREFIX "enable", TYPE_TEXT, 0,
                       "Optional transformations to run, with commas between them"},
    [OPTION_ROOT] = {FLAG_PREFIX "root", TYPE_TEXT, 0,
                     "The project's folder, whose own path is then kept out of bitcode"},
};

/* In the order of their numbers. */
static const char *const WORDS[OPTION_COUNT][4] = {
    [OPTION_INLINER] = {"priority", "replay", "none"}, [OPTION_STATIC_NAMES] = {"unique", "plain"},
    [OPTION_PROBES] = {"sparse", "all", "none"},       [OPTION_STALE] = {"match", "drop"},
    [OPTION_WARNINGS] = {"on", "off", "error"},        [OPTION_UNSAMPLED] = {"neutral", "cold"},
};

const char *options_name(OptionId id) {
  return OPTIONS[id].flag + strlen(FLAG_PREFIX);
}

const char *options_report_dir(const Options *options) {
  const char *given = options->values[OPTION_REPORT_DIR].text;
  return given ? given : getenv("_AFDO_RECORDS");
}

const char *options_flag(unsigned index) {
  return index < OPTION_COUNT ? OPTIONS[index].flag : NULL;
}

const char *options_help(unsigned index) {
  return index < OPTION_COUNT ? OPTIONS[index].help : NULL;
}

typedef enum Spelling { AS_PARAMETER, AS_VARIABLE, AS_CARRIED } Spelling;

static const char *const SPELLINGS[] = {[AS_PARAMETER] = "afdo-load parameter",
                                        [AS_VARIABLE] = "environment variable",
                                        [AS_CARRIED] = "bitcode's setting"};

static const char *spell(Arena *arena, OptionId id, Spelling spelling) {
  if (spelling != AS_VARIABLE)
    return options_name(id);
  char *name = arena_printf(arena, "%s", OPTIONS[id].flag);
  for (char *c = name; *c; c++)
    *c = (char)(*c == '-' ? '_' : *c - 'a' + 'A');
  return name;
}

/* A value as given, and how it was spelled, for errors. */
typedef struct Setting {
  const char *source, *text;
} Setting;

static bool read_assignment(Arena *arena, Str assignment, Spelling spelling, Setting *settings,
                            Error *error) {
  Str value = assignment, name = str_take_until(&value, "=");
  const char *what = SPELLINGS[spelling];
  const char *known = "";
  for (OptionId id = 0; id < OPTION_COUNT; id++) {
    const char *spelled = spell(arena, id, spelling);
    known = arena_printf(arena, "%s%s%s", known, id ? ", " : "", spelled);
    if (!str_is(name, spelled))
      continue;
    if (name.length == assignment.length)
      return fail(error, "%s %s: expected %s=VALUE", what, spelled, spelled);
    if (value.length || spelling != AS_VARIABLE) /* an empty variable is an unset one */
      settings[id] = (Setting){arena_printf(arena, "%s %s", what, spelled),
                               arena_string(arena, value.data, value.length)};
    return true;
  }
  return fail(error, "unknown option in the %s '%.*s'; the options are %s", what, STR_EXCERPT(name),
              known);
}

static void take_flag(Arena *arena, const char *flag, Setting *setting) {
  const char *value = shim_flag_value(flag);
  if (value)
    *setting = (Setting){arena_printf(arena, "-%s", flag), value};
}

static bool gather(Arena *arena, const char *parameters, const char *const *carried,
                   Setting *settings, Error *error) {
  for (; carried && *carried; carried++)
    if (!read_assignment(arena, str_from(*carried), AS_CARRIED, settings, error))
      return false;
  for (char **variable = environ; variable && *variable; variable++)
    if (strncmp(*variable, "AFDO_", strlen("AFDO_")) == 0 &&
        !read_assignment(arena, str_from(*variable), AS_VARIABLE, settings, error))
      return false;
  /* LDC and rustc read their flags before they load a plugin, so only LLVM's can reach us. */
  take_flag(arena, host_name(LLVM_SAMPLE_PROFILE), &settings[OPTION_PROFILE]);
  take_flag(arena, host_name(LLVM_SAMPLE_REMAPPING), &settings[OPTION_REMAPPING_FILE]);
  for (OptionId id = 0; id < OPTION_COUNT; id++)
    take_flag(arena, OPTIONS[id].flag, &settings[id]);
  for (Str rest = str_from(parameters ? parameters : ""); rest.length;) {
    Str parameter = str_take_until(&rest, ";");
    if (parameter.length && !read_assignment(arena, parameter, AS_PARAMETER, settings, error))
      return false;
  }
  return true;
}

static bool parse_word(Arena *arena, const char *const *words, const char *given, int64_t *number,
                       Error *error) {
  const char *known = "";
  for (*number = 0; words[*number]; ++*number) {
    if (str_is(str_trim(str_from(given)), words[*number]))
      return true;
    const char *separator = words[*number + 1] ? ", " : " or ";
    known = arena_printf(arena, "%s%s%s", known, *number ? separator : "", words[*number]);
  }
  return fail(error, "expected %s, found '%s'", known, given);
}

static bool parse_value(Arena *arena, OptionId id, const char *given, int64_t *number,
                        Error *error) {
  OptionType type = OPTIONS[id].type;
  if (type == TYPE_TEXT)
    return true;
  if (type == TYPE_WORD)
    return parse_word(arena, WORDS[id], given, number, error);
  Str text = str_trim(str_from(given));
  bool negative = type == TYPE_COST && str_take_prefix(&text, "-");
  int64_t limit = type == TYPE_COST ? INT32_MAX : INT64_MAX;
  uint64_t magnitude;
  if (!str_to_number(text, (uint64_t)limit, &magnitude))
    return fail(error, "expected a whole number from %" PRId64 " to %" PRId64 ", found '%s'",
                type == TYPE_COST ? -limit : 0, limit, given);
  *number = negative ? -(int64_t)magnitude : (int64_t)magnitude;
  return true;
}

/* A limit that was given moves the other's default out of its way. */
static bool reconcile_limits(Options *options, const Setting *settings, Error *error) {
  OptionValue *min = &options->values[OPTION_LIMIT_MIN], *max = &options->values[OPTION_LIMIT_MAX];
  if (min->number <= max->number)
    return true;
  if (min->text && max->text)
    return fail(error, "%s is %s, which is above the %s of %s", settings[OPTION_LIMIT_MIN].source,
                min->text, max->text, settings[OPTION_LIMIT_MAX].source);
  min->number = max->number = min->text ? min->number : max->number;
  return true;
}

bool options_read(Arena *arena, const char *parameters, const char *const *carried,
                  Options *options, Error *error) {
  Setting settings[OPTION_COUNT] = {0};
  if (!gather(arena, parameters, carried, settings, error))
    return false;
  for (OptionId id = 0; id < OPTION_COUNT; id++) {
    OptionValue *value = &options->values[id];
    *value = (OptionValue){.number = OPTIONS[id].fallback};
    if (!settings[id].text)
      continue;
    if (!*settings[id].text)
      return fail(error, "%s: the value is empty", settings[id].source);
    value->text = settings[id].text;
    if (!parse_value(arena, id, value->text, &value->number, error))
      return fail_within(error, "%s", settings[id].source);
  }
  return reconcile_limits(options, settings, error);
}
