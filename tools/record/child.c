#include "tools/record/child.h"

#include <errno.h>
#include <stdlib.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

static _Noreturn void become(const Child *child, char **command, char **variables, int socket) {
  char go;
  if (read(socket, &go, sizeof go) <= 0)
    _exit(126);
  for (; *variables; variables++)
    putenv(*variables);
  sigprocmask(SIG_SETMASK, &child->old_mask, NULL);
  execvp(command[0], command);
  int cause = errno;
  _exit(write(socket, &cause, sizeof cause) < 0 ? 126 : 127);
}

/* A signal to the process group, as from the terminal or `kill %1`, reaches the child by itself,
 * and a second one would mean "quit now" to many servers. Nothing in a signal says how it was sent.
 * So a witness in the group keeps its signals blocked, and answers whether it has got the same one.
 */
static _Noreturn void bear_witness(int socket) {
  for (int number; read(socket, &number, sizeof number) == sizeof number;) {
    sigset_t one;
    sigemptyset(&one);
    sigaddset(&one, number);
    bool got = sigtimedwait(&one, NULL, &(struct timespec){.tv_nsec = 20000000}) == number;
    send(socket, &got, sizeof got, MSG_NOSIGNAL);
  }
  _exit(0);
}

static void start_witness(Child *child) {
  int ends[2] = {-1, -1};
  child->witness = socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) == 0 ? fork() : -1;
  if (child->witness == 0) {
    close(ends[0]);
    bear_witness(ends[1]);
  }
  close(ends[1]);
  child->witness_socket = ends[0];
}

static void dismiss_witness(const Child *child) {
  close(child->witness_socket);
  if (child->witness > 0)
    waitpid(child->witness, NULL, 0);
}

static bool went_to_group(const Child *child, int number) {
  bool got = false;
  return send(child->witness_socket, &number, sizeof number, MSG_NOSIGNAL) > 0 &&
         read(child->witness_socket, &got, sizeof got) > 0 && got;
}

static void stop_watching(Child *child) {
  dismiss_witness(child);
  /* The Ctrl-C that ended the child must not end us, but another may. */
  for (int number; (number = sigtimedwait(&child->watched, NULL, &(struct timespec){0})) > 0;)
    sigaddset(&child->received, number);
  sigprocmask(SIG_SETMASK, &child->old_mask, NULL);
}

bool child_hold(Child *child, char **command, char **variables, Error *error) {
  /* Job control stops and continues us too, and the rest are about our own doings. */
  static const int OURS[] = {SIGTSTP, SIGTTIN, SIGTTOU, SIGCONT, SIGSEGV,
                             SIGBUS,  SIGILL,  SIGFPE,  SIGPIPE, SIGXFSZ};
  sigemptyset(&child->received);
  sigfillset(&child->watched);
  for (size_t i = 0; i < sizeof OURS / sizeof *OURS; i++)
    sigdelset(&child->watched, OURS[i]);
  sigprocmask(SIG_BLOCK, &child->watched, &child->old_mask);
  start_witness(child);
  int ends[2] = {-1, -1};
  sighandler_t inherited = signal(SIGCHLD, SIG_DFL); /* if it is ignored, there is no status */
  child->name = command[0];
  child->pid = socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) == 0 ? fork() : -1;
  if (child->pid == 0) {
    close(ends[0]);
    signal(SIGCHLD, inherited);
    become(child, command, variables, ends[1]);
  }
  bool held = child->pid > 0 || fail_errno(error, child->name, "run");
  close(ends[1]);
  child->launch_socket = ends[0];
  if (!held)
    child_cancel(child);
  return held;
}

void child_cancel(Child *child) {
  close(child->launch_socket);
  if (child->pid > 0)
    waitpid(child->pid, NULL, 0);
  stop_watching(child);
}

bool child_release(Child *child, Error *error) {
  int cause;
  send(child->launch_socket, "", 1, MSG_NOSIGNAL);
  if (read(child->launch_socket, &cause, sizeof cause) <= 0) {
    close(child->launch_socket);
    return true;
  }
  child_cancel(child);
  errno = cause;
  return fail_errno(error, child->name, "run");
}

bool child_start(Child *child, char **command, char **variables, Error *error) {
  return child_hold(child, command, variables, error) && child_release(child, error);
}

bool child_wait(Child *child, long milliseconds) {
  siginfo_t info;
  struct timespec limit = {milliseconds / 1000, milliseconds % 1000 * 1000000};
  int number = sigtimedwait(&child->watched, &info, &limit);
  if (number > 0)
    sigaddset(&child->received, number);
  if (number > 0 && number != SIGCHLD && !went_to_group(child, number) && info.si_pid != child->pid)
    kill(child->pid, number);
  int status;
  if (waitpid(child->pid, &status, WNOHANG) != child->pid)
    return false;
  child->status = WIFSIGNALED(status) ? 128 + WTERMSIG(status) : WEXITSTATUS(status);
  stop_watching(child);
  return true;
}
