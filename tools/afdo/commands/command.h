/* What the commands of the afdo tool share. */
#ifndef AFDO_TOOLS_AFDO_COMMANDS_COMMAND_H
#define AFDO_TOOLS_AFDO_COMMANDS_COMMAND_H

#include "profile/formats/formats.h"

enum { EXIT_DONE = 0, EXIT_FAILED = 1, EXIT_USAGE = 2 };

/* What a step of parsing returns in place of a status, when all is well so far. */
enum { GO_ON = -1 };

typedef struct Command {
  const char *name, *summary, *help;
  /* argv[0] is the command's name. Returns the exit status. */
  int (*run)(const struct Command *command, int argc, char **argv);
} Command;

extern const Command ACCURACY_COMMAND, BACKEND_COMMAND, CHECK_COMMAND, CONVERT_COMMAND,
    FLAGS_COMMAND, LAYOUT_COMMAND, MERGE_COMMAND, OVERLAP_COMMAND, RECORD_COMMAND, REPORT_COMMAND,
    SHOW_COMMAND;

/* These print to standard error and return the exit status. */
__attribute__((format(printf, 2, 3))) int usage_error(const Command *command, const char *format,
                                                      ...);
int console_fail(const Error *error);

__attribute__((format(printf, 1, 2))) void console_warn(const char *format, ...);

/* Handles what getopt_long returned, with ":" leading its options, for help or for a mistake. */
int other_option(const Command *command, int option, char **argv);

/* These return GO_ON or a status. The first takes --format as 'f' or --gcov-version as 'g'. The
 * second comes after the last option, and checks that they go together. */
int format_option(const Command *command, int option, WriteOptions *options);
int check_format(const Command *command, WriteOptions options);

/* The file to read for an argument that may be "-". */
const char *console_input_path(const char *path);

/* Whether a profile could be saved there, to know before the long work of making it. */
bool console_check_output(const char *path, Error *error);

/* Writes the profile, whose summary must be up to date; to standard output if `path` is "-". */
bool console_save_profile(const Profile *profile, const char *path, WriteOptions options,
                          Error *error);

#endif
