/* What every command does alike with its streams and files: messages, exit statuses, and "-". */
#ifndef AFDO_TOOLS_AFDO_OUTPUT_CONSOLE_H
#define AFDO_TOOLS_AFDO_OUTPUT_CONSOLE_H

#include "profile/formats/formats.h"

enum { EXIT_DONE = 0, EXIT_FAILED = 1, EXIT_USAGE = 2 };

/* Both print to standard error. The first returns EXIT_FAILED. */
int console_fail(const Error *error);
__attribute__((format(printf, 1, 2))) void console_warn(const char *format, ...);

/* Makes a write fail with an error, where it would have ended us with this signal. A command that
 * we run is not affected. */
void console_survive(int number);

/* The file to read for an argument that may be "-". */
const char *console_input_path(const char *path);

/* Whether a profile could be saved there, to know before the long work of making it. */
bool console_check_output(const char *path, Error *error);

/* Writes a file whole or not at all; to standard output if `path` is "-". */
bool console_save_bytes(Str bytes, const char *path, Error *error);

/* Writes the profile, whose summary must be up to date; to standard output if `path` is "-". */
bool console_save_profile(const Profile *profile, const char *path, WriteOptions options,
                          Error *error);

#endif
