#include "tools/afdo/command.h"

#include "support/file.h"

#include <getopt.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

void out_of_memory(void) {
  fputs("afdo: error: out of memory\n", stderr);
  _Exit(EXIT_FAILED);
}

int usage_error(const Command *command, const char *format, ...) {
  va_list arguments;
  va_start(arguments, format);
  fprintf(stderr, "afdo %s: ", command->name);
  vfprintf(stderr, format, arguments);
  va_end(arguments);
  fprintf(stderr, "\nSee 'afdo %s --help'.\n", command->name);
  return EXIT_USAGE;
}

int report_failure(const Error *error) {
  fprintf(stderr, "afdo: error: %s\n", error->message);
  return EXIT_FAILED;
}

int other_option(const Command *command, int option, char **argv) {
  if (option == 'h') {
    fputs(command->help, stdout);
    return EXIT_DONE;
  }
  if (option == ':')
    return usage_error(command, "%s needs a value", argv[optind - 1]);
  if (optopt && strncmp(argv[optind - 1], "--", 2) != 0)
    return usage_error(command, "unknown option '-%c'", optopt);
  return usage_error(command, "unknown option '%s'", argv[optind - 1]);
}

bool parse_format(const char *name, Format *format) {
  *format = strcmp(name, "text") == 0 ? FORMAT_TEXT : FORMAT_EXTBINARY;
  return *format == FORMAT_TEXT || strcmp(name, "extbinary") == 0;
}

bool save_profile(const Profile *profile, const char *path, WriteOptions options, Error *error) {
  Arena arena = {0};
  Buffer bytes = {.arena = &arena};
  profile_serialize(profile, options, &bytes);
  bool saved = strcmp(path, "-") == 0 ? file_write_descriptor(STDOUT_FILENO, "standard output",
                                                              buffer_contents(&bytes), error)
                                      : file_write(path, buffer_contents(&bytes), error);
  arena_free(&arena);
  return saved;
}
