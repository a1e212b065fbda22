/* Rows of the tables of options that several commands have. Each macro takes a field of Request. */
#ifndef AFDO_TOOLS_AFDO_COMMANDS_SHARED_OPTIONS_H
#define AFDO_TOOLS_AFDO_COMMANDS_SHARED_OPTIONS_H

#include "tools/afdo/commands/command.h"
#include "tools/afdo/output/listing.h"

OptionTaker option_add_binary, option_set_debug_file, option_set_gcov_version,
    option_set_time_limit, option_set_top;

// clang-format off
#define BINARY_OPTIONS(binaries, help)                                                             \
  {"binary", "B", help "; may be repeated",                                                        \
   .take = option_add_binary, .offset = FIELD(BinaryPaths, binaries)},                             \
  {"debug-file", "F",                                                                              \
   "the separate debug file of the `--binary` before it, if it is not where debuggers look",       \
   .take = option_set_debug_file, .offset = FIELD(BinaryPaths, binaries), .abbreviations = WORDS("d")}

/* What follows the field is added to the row of --format. */
#define FORMAT_OPTIONS(write, ...)                                                                 \
  {"format", NULL,                                                                                 \
   "the profile's format; gcov is for `gcc -fauto-profile`, and needs a binary without probes",    \
   CHOOSES(write.format, [FORMAT_EXTBINARY] = "extbinary", [FORMAT_TEXT] = "text",                 \
           [FORMAT_GCOV] = "gcov"),                                                                \
   .initial = "extbinary", __VA_ARGS__},                                                           \
  {"gcov-version", NULL, \
   "3 for GCC 16, 2 for GCC 12 to 15, 1 for older ones; by default 3 if the binary or an input " \
   "is of GCC 16, and otherwise 2", \
   .take = option_set_gcov_version, .offset = FIELD(unsigned, write.gcov_version),                 \
   .choices = WORDS("1", "2", "3")}

#define JSON_OPTION(as_json) {"json", NULL, "print JSON", SETS(as_json)}

#define LISTING_OPTIONS(listing, top_help, top_initial)                                            \
  {"top", "N", top_help, .take = option_set_top, .offset = FIELD(uint32_t, listing.limit),         \
   .initial = top_initial, .suggestions = WORDS("all")},                                           \
  {"no-demangle", NULL, "print symbols as the profile has them", SETS(listing.names.mangled)},     \
  {"full-names", NULL, "do not shorten long names and contexts", SETS(listing.names.full)},        \
  JSON_OPTION(listing.as_json)
// clang-format on

/* A number that a macro stands for, as text for the help. */
#define NUMBER_TEXT(number) NUMBER_TEXT_(number)
#define NUMBER_TEXT_(number) #number

/* After the last option: whether those of the format go together. A failure is wrong usage. */
bool options_check_format(WriteOptions options, Error *error);

/* Parses a finite number, after which `unit` may stand. */
bool options_parse_real(const char *text, const char *unit, double *number, bool *has_unit);

#endif
