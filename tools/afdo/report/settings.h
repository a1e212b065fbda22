/* The settings of a build that advice may name, and the words for each. */
#ifndef AFDO_TOOLS_AFDO_REPORT_SETTINGS_H
#define AFDO_TOOLS_AFDO_REPORT_SETTINGS_H

#include "support/vec.h"

#include <stdbool.h>
#include <stdint.h>

typedef enum SettingId {
  /* The plugin's options that are numbers. A greater one admits all that a smaller one does. */
  SETTING_LIMIT_MAX,
  SETTING_LIMIT_MIN,
  SETTING_GROWTH_LIMIT,
  SETTING_HOT_THRESHOLD,
  SETTING_COLD_THRESHOLD,
  SETTING_FRAME_LIMIT,
  /* Its other options. */
  SETTING_PRIORITY,
  /* The compiler's flags. */
  SETTING_THIN_LTO,
  SETTING_PLUGIN_AT_LINK,
  SETTING_COUNT
} SettingId;

typedef struct Setting {
  SettingId id;
  uint64_t value; /* 0 unless it is a number */
} Setting;

typedef VEC(Setting) Settings;

typedef struct SettingWords {
  const char *name;   /* with its value, unless that is a number */
  const char *cause;  /* ends "N hot calls were left alone, as" */
  const char *caveat; /* what else it does, as a sentence */
} SettingWords;

const SettingWords *settings_words(SettingId id);

static inline bool settings_is_number(SettingId id) {
  return id < SETTING_PRIORITY;
}

static inline bool settings_is_option(SettingId id) {
  return id < SETTING_THIN_LTO;
}

/* NAME=VALUE, or the flag. */
const char *settings_spell(Arena *arena, Setting setting);

/* An option, as the environment has it. */
const char *settings_as_variable(Arena *arena, Setting setting);

#endif
