/* Starts `afdo-wrap COMPILER ARGUMENT...` where a build would start the compiler.
 *
 * These functions run after vfork, so they allocate only on the stack. */
#include "tools/wrapper/intercept/intercept.h"

#include <dlfcn.h>
#include <limits.h>
#include <spawn.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#define EXPORTED __attribute__((visibility("default")))

typedef int Exec(const char *, char *const *, char *const *);
typedef int Spawn(pid_t *, const char *, const posix_spawn_file_actions_t *,
                  const posix_spawnattr_t *, char *const *, char *const *);

static struct {
  Exec *execve, *execvpe;
  Spawn *spawn, *spawnp;
} next;

/* The constructor of another library may start a program before this has run. */
__attribute__((constructor)) static void find_next(void) {
  if (next.spawnp)
    return;
  next.execve = (Exec *)dlsym(RTLD_NEXT, "execve");
  next.execvpe = (Exec *)dlsym(RTLD_NEXT, "execvpe");
  next.spawn = (Spawn *)dlsym(RTLD_NEXT, "posix_spawn");
  next.spawnp = (Spawn *)dlsym(RTLD_NEXT, "posix_spawnp");
}

/* A call of any of the functions. */
typedef struct Launch {
  const char *file;
  char *const *arguments, *const *variables;
  bool searches; /* in PATH */
  bool spawns;   /* with the rest */
  pid_t *pid;
  const posix_spawn_file_actions_t *actions;
  const posix_spawnattr_t *attributes;
} Launch;

static int go_ahead(Launch launch) {
  find_next();
  if (launch.spawns)
    return (launch.searches ? next.spawnp : next.spawn)(launch.pid, launch.file, launch.actions,
                                                        launch.attributes, launch.arguments,
                                                        launch.variables);
  return (launch.searches ? next.execvpe : next.execve)(launch.file, launch.arguments,
                                                        launch.variables);
}

static size_t length_of(char *const *list) {
  size_t length = 0;
  while (list && list[length])
    length++;
  return length;
}

static char *value_of(char *const *variables, const char *name) {
  size_t length = strlen(name);
  for (; variables && *variables; variables++)
    if (strncmp(*variables, name, length) == 0 && (*variables)[length] == '=')
      return *variables + length + 1;
  return NULL;
}

/* A build that tries names or folders in turn must still see each miss. */
static bool exists(Launch launch) {
  if (!launch.searches || strchr(launch.file, '/'))
    return access(launch.file, X_OK) == 0;
  const char *search = value_of(environ, "PATH");
  for (const char *folder = search ? search : "/bin:/usr/bin"; *folder;) {
    int length = (int)strcspn(folder, ":");
    char path[PATH_MAX];
    snprintf(path, sizeof path, "%.*s%s%s", length, folder, length ? "/" : "", launch.file);
    if (access(path, X_OK) == 0)
      return true;
    folder += length + (folder[length] == ':');
  }
  return false;
}

static int start_wrapper(Launch launch, char *wrapper) {
  size_t count = length_of(launch.arguments);
  char *arguments[count + 2];
  arguments[0] = wrapper;
  arguments[1] = (char *)launch.file;
  memcpy((void *)(arguments + 2), (const void *)(launch.arguments + 1), count * sizeof *arguments);
  launch.file = wrapper;
  launch.arguments = arguments;
  return go_ahead(launch);
}

static bool is_configurer(const char *path) {
  const char *name = path ? tool_name(path) : "";
  return strcmp(name, "configure") == 0 || strcmp(name, "cmake") == 0 || strcmp(name, "meson") == 0;
}

/* These remember the compiler and what it accepts. If they took clang for /usr/bin/cc, a later
 * build without us would give clang's flags to GCC. Nothing else gets CC, since Cargo and some
 * Makefiles would then build everything again as soon as it was gone. */
static int start_configurer(Launch launch, const char *wrapper) {
  size_t count = length_of(launch.variables);
  char *variables[count + 3], for_c[PATH_MAX], for_cxx[PATH_MAX];
  memcpy((void *)variables, (const void *)launch.variables, count * sizeof *variables);
  snprintf(for_c, sizeof for_c, "CC=%s", wrapper);
  snprintf(for_cxx, sizeof for_cxx, "CXX=%s++", wrapper);
  if (!value_of(launch.variables, "CC"))
    variables[count++] = for_c;
  if (!value_of(launch.variables, "CXX"))
    variables[count++] = for_cxx;
  variables[count] = NULL;
  launch.variables = variables;
  return go_ahead(launch);
}

static int start(Launch launch) {
  char *wrapper = value_of(launch.variables, WRAPPER_VARIABLE);
  if (!wrapper || !length_of(launch.arguments))
    return go_ahead(launch);
  if (tool_kind(launch.file) != TOOL_OTHER && exists(launch))
    return start_wrapper(launch, wrapper);
  const char *cc = value_of(launch.variables, CC_VARIABLE);
  if (cc && (is_configurer(launch.file) || is_configurer(launch.arguments[1]))) /* sh configure */
    return start_configurer(launch, cc);
  return go_ahead(launch);
}

// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name): glibc's names are reserved

EXPORTED int execve(const char *file, char *const arguments[], char *const variables[]) {
  return start((Launch){.file = file, .arguments = arguments, .variables = variables});
}

EXPORTED int execv(const char *file, char *const arguments[]) {
  return start((Launch){.file = file, .arguments = arguments, .variables = environ});
}

EXPORTED int execvpe(const char *file, char *const arguments[], char *const variables[]) {
  return start((Launch){file, arguments, variables, .searches = true});
}

EXPORTED int execvp(const char *file, char *const arguments[]) {
  return start((Launch){file, arguments, environ, .searches = true});
}

EXPORTED int posix_spawn(pid_t *pid, const char *file, const posix_spawn_file_actions_t *actions,
                         const posix_spawnattr_t *attributes, char *const arguments[],
                         char *const variables[]) {
  return start((Launch){file, arguments, variables, false, true, pid, actions, attributes});
}

EXPORTED int posix_spawnp(pid_t *pid, const char *file, const posix_spawn_file_actions_t *actions,
                          const posix_spawnattr_t *attributes, char *const arguments[],
                          char *const variables[]) {
  return start((Launch){file, arguments, variables, true, true, pid, actions, attributes});
}

// NOLINTEND(readability-inconsistent-declaration-parameter-name)
