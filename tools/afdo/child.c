#include "tools/afdo/child.h"

#include "support/str.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

static bool is_program(const char *path) {
  struct stat status;
  return stat(path, &status) == 0 && S_ISREG(status.st_mode) && access(path, X_OK) == 0;
}

const char *find_program(Arena *arena, const char *name) {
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

static _Noreturn void become(const Child *child, char **command, char **variables, int report) {
  for (; *variables; variables++)
    putenv(*variables);
  sigprocmask(SIG_SETMASK, &child->old_mask, NULL);
  execvp(command[0], command);
  int cause = errno;
  _exit(write(report, &cause, sizeof cause) < 0 ? 126 : 127);
}

bool child_start(Child *child, char **command, char **variables, Error *error) {
  static const int WATCHED[] = {SIGCHLD, SIGINT, SIGQUIT, SIGTERM, SIGHUP, SIGUSR1, SIGUSR2};
  sigemptyset(&child->watched);
  for (size_t i = 0; i < sizeof WATCHED / sizeof *WATCHED; i++)
    sigaddset(&child->watched, WATCHED[i]);
  int report[2];
  if (pipe2(report, O_CLOEXEC) != 0)
    return fail_errno(error, command[0], "run");
  sigprocmask(SIG_BLOCK, &child->watched, &child->old_mask);
  sighandler_t inherited = signal(SIGCHLD, SIG_DFL); /* if it is ignored, there is no status */
  child->pid = fork();
  if (child->pid == 0) {
    signal(SIGCHLD, inherited);
    become(child, command, variables, report[1]);
  }
  int cause = errno;
  close(report[1]);
  bool failed = child->pid < 0 || read(report[0], &cause, sizeof cause) > 0;
  close(report[0]);
  errno = cause;
  return !failed || fail_errno(error, command[0], "run");
}

bool child_wait(Child *child, long milliseconds) {
  siginfo_t info;
  struct timespec limit = {milliseconds / 1000, milliseconds % 1000 * 1000000};
  int number = sigtimedwait(&child->watched, &info, &limit);
  /* The terminal sends its signals to the child as well. */
  if (number > 0 && number != SIGCHLD && info.si_code != SI_KERNEL && info.si_pid != child->pid)
    kill(child->pid, number);
  int status;
  if (waitpid(child->pid, &status, WNOHANG) != child->pid)
    return false;
  child->status = WIFSIGNALED(status) ? 128 + WTERMSIG(status) : WEXITSTATUS(status);
  /* The Ctrl-C that ended the child must not end us, but another may. */
  while (sigtimedwait(&child->watched, NULL, &(struct timespec){0}) > 0)
    continue;
  sigprocmask(SIG_SETMASK, &child->old_mask, NULL);
  return true;
}
