#include "tools/afdo/output/console.h"

#include "support/file.h"
#include "support/text.h"

#include <signal.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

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

static void do_nothing(int number) {
  (void)number;
}

/* Unlike SIG_IGN, a handler does not pass through exec. */
void console_survive(int number) {
  if (signal(number, do_nothing) == SIG_IGN)
    signal(number, SIG_IGN);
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

bool console_save_bytes(Str bytes, const char *path, Error *error) {
  if (strcmp(path, "-") == 0)
    return file_write_descriptor(STDOUT_FILENO, "standard output", bytes, error);
  return file_write(path, bytes, error);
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
