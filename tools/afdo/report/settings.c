#include "tools/afdo/report/settings.h"

#include <ctype.h>
#include <inttypes.h>

static const SettingWords WORDS[SETTING_COUNT] = {
    [SETTING_LIMIT_MAX] = {"inline-limit-max", "the function had reached the limit for any size",
                           "Large functions grow further, and compile more slowly."},
    [SETTING_LIMIT_MIN] = {"inline-limit-min", "the function had spent its budget",
                           "Any function may then grow that far, so the code gets larger."},
    [SETTING_GROWTH_LIMIT] = {"inline-growth-limit", "the function had spent its budget",
                              "Any function may then grow that many times, so the code gets "
                              "larger."},
    [SETTING_HOT_THRESHOLD] = {"hot-inline-threshold", "the callee cost too much",
                               "It also admits barely hot calls and long-running callees, which "
                               "often adds code for no gain."},
    [SETTING_COLD_THRESHOLD] = {"cold-inline-threshold", NULL, NULL}, /* never an action */
    [SETTING_FRAME_LIMIT] = {"inline-frame-limit", "the stack frame would have grown too much",
                             "Frames get larger, so the program needs stack to spare."},
    [SETTING_PRIORITY] = {"inliner=priority", "the profiled binary had not inlined them",
                          "Counts and costs then decide every call."},
    [SETTING_THIN_LTO] = {"-flto=thin", "the callee is in another file",
                          "'afdo flags --thinlto' has all the flags, for the compiles and the "
                          "link. Both files must be in one binary."},
    [SETTING_PLUGIN_AT_LINK] = {"-Wl,--load-pass-plugin=afdo.so",
                                "they waited for a link that had no plugin",
                                "'afdo flags --link' has it, with the plugin's path."},
};

const SettingWords *settings_words(SettingId id) {
  return &WORDS[id];
}

const char *settings_spell(Arena *arena, Setting setting) {
  const char *name = WORDS[setting.id].name;
  return settings_is_number(setting.id) ? arena_printf(arena, "%s=%" PRIu64, name, setting.value)
                                        : name;
}

const char *settings_as_variable(Arena *arena, Setting setting) {
  char *variable = arena_printf(arena, "afdo-%s", settings_spell(arena, setting));
  for (char *c = variable; *c != '='; c++)
    *c = (char)(*c == '-' ? '_' : toupper((unsigned char)*c));
  return variable;
}
