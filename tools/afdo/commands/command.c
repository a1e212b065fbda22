#include "tools/afdo/commands/command.h"

#include "support/file.h"
#include "support/text.h"

#include <getopt.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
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

/* Messages quote files, and so may hold anything. */
static void tell(const char *kind, const char *message) {
  Arena arena = {0};
  fprintf(stderr, "afdo: %s: %s\n", kind, text_printable(&arena, str_from(message)));
  arena_free(&arena);
}

int console_fail(const Error *error) {
  tell("error", error->message);
  return EXIT_FAILED;
}

void console_warn(const char *format, ...) {
  va_list arguments;
  va_start(arguments, format);
  Arena arena = {0};
  tell("warning", arena_vprintf(&arena, format, arguments));
  va_end(arguments);
  arena_free(&arena);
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

int format_option(const Command *command, int option, WriteOptions *options) {
  static const char *const NAMES[] = {
      [FORMAT_EXTBINARY] = "extbinary", [FORMAT_TEXT] = "text", [FORMAT_GCOV] = "gcov"};
  if (option == 'g') {
    options->gcov_version = strcmp(optarg, "1") == 0 ? 1 : strcmp(optarg, "2") == 0 ? 2 : 0;
    return options->gcov_version
               ? GO_ON
               : usage_error(command, "--gcov-version is 1 or 2, not '%s'", optarg);
  }
  for (options->format = 0; options->format < COUNT_OF(NAMES); options->format++)
    if (strcmp(optarg, NAMES[options->format]) == 0)
      return GO_ON;
  return usage_error(command, "--format is extbinary, text or gcov, not '%s'", optarg);
}

int check_format(const Command *command, WriteOptions options) {
  if (options.gcov_version && options.format != FORMAT_GCOV)
    return usage_error(command, "--gcov-version needs --format gcov");
  if (options.format != FORMAT_EXTBINARY && (options.md5_names || options.compress))
    return usage_error(command, "--md5-names and --compress need --format extbinary");
  return GO_ON;
}

const char *console_input_path(const char *path) {
  return strcmp(path, "-") == 0 && access(path, F_OK) != 0 ? "/dev/stdin" : path;
}

bool console_check_output(const char *path, Error *error) {
  struct stat status;
  /* Opening a pipe and closing it again would end its reader's input. */
  if (strcmp(path, "-") == 0 || (stat(path, &status) == 0 && S_ISFIFO(status.st_mode)))
    return true;
  OutputFile file;
  if (!file_create(&file, path, error))
    return false;
  file_abandon(&file);
  return true;
}

static bool write_piece(void *self, Str bytes, Error *error) {
  const OutputFile *file = self;
  return file_write_descriptor(file->descriptor, file->path, bytes, error);
}

bool console_save_profile(const Profile *profile, const char *path, WriteOptions options,
                          Error *error) {
  OutputFile file = {.descriptor = STDOUT_FILENO, .path = "standard output"};
  bool is_standard = strcmp(path, "-") == 0;
  Sink sink = {&file, write_piece, is_standard ? file.path : path};
  if (is_standard)
    return profile_write(profile, options, sink, error);
  if (!file_create(&file, path, error))
    return false;
  if (profile_write(profile, options, sink, error))
    return file_commit(&file, error);
  file_abandon(&file);
  return false;
}
