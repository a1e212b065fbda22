#include "tools/afdo/optimize/workshop.h"

#include "support/file.h"
#include "support/path.h"
#include "support/text.h"
#include "tools/afdo/output/console.h"
#include "tools/record/child.h"

#include <fcntl.h>
#include <ftw.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static const int ENDINGS[] = {SIGHUP, SIGINT, SIGQUIT, SIGTERM};

static volatile sig_atomic_t interruption;

static void note_signal(int number) {
  interruption = number;
}

bool workshop_open(Workshop *workshop, Error *error) {
  workshop->root = file_absolute(workshop->arena, ".");
  workshop->profile = file_absolute(workshop->arena, workshop->request->output);
  console_survive(SIGPIPE);
  for (size_t i = 0; i < COUNT_OF(ENDINGS); i++)
    if (signal(ENDINGS[i], note_signal) == SIG_IGN) /* as by nohup */
      signal(ENDINGS[i], SIG_IGN);
  if (!freopen("/dev/null", "r", stdin))
    return fail_errno(error, "/dev/null", "open");
  char *folder = file_temporary_pattern(workshop->arena);
  if (!mkdtemp(folder))
    return fail_errno(error, folder, "create the folder");
  workshop->folder = file_absolute(workshop->arena, folder);
  return true;
}

static int remove_entry(const char *path, const struct stat *status, int kind, struct FTW *place) {
  (void)status, (void)kind, (void)place;
  remove(path);
  return 0;
}

void workshop_close(Workshop *workshop) {
  if (workshop->folder)
    nftw(workshop->folder, remove_entry, 4, FTW_DEPTH | FTW_PHYS);
  if (interruption) {
    fflush(stdout);
    signal(interruption, SIG_DFL);
    raise(interruption);
  }
}

const char *workshop_path(const Workshop *workshop, const char *name) {
  return path_from(workshop->arena, workshop->folder, name);
}

bool workshop_may_go_on(Error *error) {
  return !interruption || fail(error, "stopped by a signal: %s", strsignal(interruption));
}

bool workshop_run(const char *title, const char *command, Words variables, Error *error) {
  Arena arena = {0};
  char **all = NEW_ARRAY(&arena, char *, variables.count + 1);
  for (uint32_t i = 0; i < variables.count; i++)
    all[i] = (char *)variables.items[i];
  Child child;
  bool has_started =
      child_start(&child, (char *[]){"/bin/sh", "-c", "--", (char *)command, NULL}, all, error);
  arena_free(&arena);
  if (!has_started)
    return false;
  while (!child_wait(&child, 1000))
    continue;
  for (size_t i = 0; i < COUNT_OF(ENDINGS); i++)
    if (sigismember(&child.received, ENDINGS[i]))
      raise(ENDINGS[i]);
  return !child.status || (workshop_may_go_on(error) &&
                           fail(error, "%s failed with status %d", title, child.status));
}

const char *workshop_list(const Workshop *workshop, const Words *paths) {
  enum { NAMED = 4 };
  Arena *arena = workshop->arena;
  const char *list = "";
  for (uint32_t i = 0; i < paths->count && i < NAMED; i++) {
    char true_path[PATH_MAX];
    const char *path = realpath(paths->items[i], true_path) ? true_path : paths->items[i];
    if (path_is_within(path, workshop->root))
      path = path_tail(arena, path, workshop->root);
    list = arena_printf(arena, "%s%s%s", list, i ? ", " : "", path);
  }
  if (paths->count > NAMED)
    list = arena_printf(arena, "%s and %u more", list, paths->count - NAMED);
  return text_printable(arena, str_from(list));
}

bool file_is_newer(const char *path, time_t second) {
  struct stat status;
  return stat(path, &status) == 0 && S_ISREG(status.st_mode) && status.st_mtime >= second;
}
