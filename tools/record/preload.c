#include "tools/record/preload.h"

#include "tools/record/vantage.h"
#include "tools/toolchain/installation.h"

#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/utsname.h>
#include <unistd.h>

#define SAMPLER_NAME "afdo-sampler.so"

/* The dynamic linker has no way to quote these. */
#define PRELOAD_SEPARATORS " :"
#define FOLDER_SEPARATORS ":;"

bool preload_find_sampler(Arena *arena, const char **path, Error *error) {
  struct utsname system;
  if (installation_part(arena, NULL, SAMPLER_NAME, path, error))
    return true;
  if (uname(&system) == 0 && strcmp(system.machine, "x86_64") != 0 &&
      strcmp(system.machine, "aarch64") != 0)
    error_prefix(error, "the sampler is built only for x86-64 and AArch64");
  return false;
}

/* The list in a variable of ours, with this at its end unless it is there already. */
static char *list_with(Arena *arena, const char *variable, const char *item) {
  const char *others = getenv(variable);
  if (!others || !*others)
    return arena_printf(arena, "%s", item);
  bool has_it = strstr(arena_printf(arena, ":%s:", others), arena_printf(arena, ":%s:", item));
  return has_it ? arena_printf(arena, "%s", others) : arena_printf(arena, "%s:%s", others, item);
}

bool preload_while_we_run(Arena *arena, char **variable, Error *error) {
  const char *path;
  return preload_find_sampler(arena, &path, error) && preload_library(arena, path, variable, error);
}

bool preload_library(Arena *arena, const char *path, char **variable, Error *error) {
  if (strpbrk(path, PRELOAD_SEPARATORS)) {
    int file = open(path, O_RDONLY | O_CLOEXEC);
    if (file < 0)
      return fail_errno(error, path, "open");
    path = arena_printf(arena, "/proc/%d/fd/%d", getpid(), file);
  }
  *variable = arena_printf(arena, "LD_PRELOAD=%s", list_with(arena, "LD_PRELOAD", path));
  return true;
}

static void add_to_list(Arena *arena, const char *variable, const char *item) {
  if (setenv(variable, list_with(arena, variable, item), true) != 0)
    out_of_memory();
}

/* A folder to search may have a space. */
static bool name_in_environment(Arena *arena, const char *path, Error *error) {
  if (strpbrk(path, PRELOAD_SEPARATORS)) {
    if (strpbrk(path, FOLDER_SEPARATORS))
      return fail(error,
                  "%s: the dynamic linker cannot be given a path with a colon, or with a space and "
                  "a semicolon; install afdo elsewhere",
                  path);
    add_to_list(arena, "LD_LIBRARY_PATH",
                arena_string(arena, path, strlen(path) - strlen("/" SAMPLER_NAME)));
    path = SAMPLER_NAME;
  }
  add_to_list(arena, "LD_PRELOAD", path);
  return true;
}

bool preload_for_good(Error *error) {
  Arena arena = {0};
  const char *path;
  bool is_set =
      preload_find_sampler(&arena, &path, error) && name_in_environment(&arena, path, error);
  arena_free(&arena);
  return is_set;
}

/* The sampler's file that a process's environment names, or NULL. */
static const char *named_sampler(Arena *arena, const Member *member) {
  for (Str list = member_variable(arena, member, "LD_PRELOAD"); list.length;) {
    Str item = str_take_until(&list, ":"), before;
    if (str_is(item, SAMPLER_NAME)) {
      Str folder = member_variable(arena, member, "LD_LIBRARY_PATH");
      str_split_last(folder, ':', &before, &folder);
      return folder.length ? arena_printf(arena, "%.*s/" SAMPLER_NAME, STR_ARG(folder)) : NULL;
    }
    if (str_contains(item, "/" SAMPLER_NAME))
      return str_copy(arena, item).data;
  }
  return NULL;
}

static bool check_readable(const Member *member, const char *path, Error *error) {
  Vantage vantage = vantage_of(member);
  int file = vantage_open_file(&vantage, path);
  if (file >= 0)
    close(file);
  else
    error_set(error,
              "it has no sampler, because user %u cannot read %s (%m); install afdo where the "
              "process can read it, or link it with 'afdo flags --recordable'",
              member->standing.user, path);
  vantage_close(&vantage);
  return file >= 0;
}

bool preload_check_reach(const Member *member, Error *error) {
  Arena arena = {0};
  const char *path = named_sampler(&arena, member);
  bool is_through_us = str_contains(member_variable(&arena, member, "LD_PRELOAD"),
                                    arena_printf(&arena, "/proc/%d/fd/", getpid()));
  bool is_in_reach = is_through_us && member->standing.user != geteuid()
                         ? fail(error, "it has no sampler, because another user cannot load one "
                                       "whose path has a space or a colon; install afdo elsewhere")
                         : !path || check_readable(member, path, error);
  arena_free(&arena);
  return is_in_reach;
}
