#include "tools/toolchain/process.h"

#include "support/file.h"

#include <errno.h>
#include <signal.h>
#include <spawn.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

void words_add(Arena *arena, Words *words, const char *format, ...) {
  va_list arguments;
  va_start(arguments, format);
  vec_push(arena, words, arena_vprintf(arena, format, arguments));
  va_end(arguments);
}

bool words_have(const Words *words, const char *word) {
  for (uint32_t i = 0; i < words->count; i++)
    if (strcmp(words->items[i], word) == 0)
      return true;
  return false;
}

static bool is_program(const char *path) {
  struct stat status;
  return stat(path, &status) == 0 && S_ISREG(status.st_mode) && access(path, X_OK) == 0;
}

const char *process_find_program(Arena *arena, const char *name) {
  if (strchr(name, '/'))
    return is_program(name) ? name : NULL;
  const char *search = getenv("PATH");
  for (Str folders = str_from(search ? search : "/bin:/usr/bin"); folders.length;) {
    Str folder = str_take_until(&folders, ":");
    const char *path =
        arena_printf(arena, "%.*s%s%s", STR_ARG(folder), folder.length ? "/" : "", name);
    if (is_program(path))
      return path;
  }
  return NULL;
}

/* Returns an errno value. */
static int start(const Words *command, Streams streams, pid_t *pid) {
  Arena arena = {0};
  char **argv = NEW_ARRAY(&arena, char *, command->count + 1);
  for (uint32_t i = 0; i < command->count; i++)
    argv[i] = (char *)command->items[i];
  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  const int descriptors[] = {streams.input, streams.output, streams.errors};
  for (int stream = 0; stream < (int)COUNT_OF(descriptors); stream++)
    if (descriptors[stream])
      posix_spawn_file_actions_adddup2(&actions, descriptors[stream], stream);
  int cause = posix_spawnp(pid, command->items[0], &actions, NULL, argv, environ);
  posix_spawn_file_actions_destroy(&actions);
  arena_free(&arena);
  return cause;
}

bool process_run(const Words *command, Streams streams, int *status, Error *error) {
  sighandler_t inherited = signal(SIGCHLD, SIG_DFL); /* if it is ignored, there is no status */
  pid_t pid;
  int ending = 0, cause = start(command, streams, &pid);
  while (!cause && waitpid(pid, &ending, 0) < 0)
    cause = errno == EINTR ? 0 : errno;
  signal(SIGCHLD, inherited);
  errno = cause;
  if (cause)
    return fail_errno(error, command->items[0], "run");
  if (WIFSIGNALED(ending))
    return fail(error, "%s: ended by a signal: %s", command->items[0], strsignal(WTERMSIG(ending)));
  *status = WEXITSTATUS(ending);
  return true;
}

bool process_capture(Arena *arena, const Words *command, Str *printed, int *status, Error *error) {
  int sink = memfd_create("afdo", MFD_CLOEXEC);
  if (sink < 0)
    return fail_errno(error, command->items[0], "run");
  InputFile text;
  bool ran = process_run(command, (Streams){0, sink, sink}, status, error);
  lseek(sink, 0, SEEK_SET);
  ran = ran && file_open_descriptor(&text, sink, command->items[0], error);
  close(sink);
  if (!ran)
    return false;
  *printed = str_copy(arena, text.bytes);
  file_close(&text);
  return true;
}
