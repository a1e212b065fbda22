/* A service to take windows of. It writes its process id to the file "pid", and works until it is
 * ended or two minutes have passed. Each argument is a step that it takes first. */
#include "spin.h"

#include <errno.h>
#include <poll.h>
#include <pthread.h>
#include <signal.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#ifndef SERVE
#define SERVE serve
#endif

DEFINE_WORK(SERVE)
DEFINE_WORK(in_old_thread)
DEFINE_WORK(in_new_thread)
DEFINE_WORK(in_child)

enum { NOBODY = 65534 };

static volatile sig_atomic_t must_restart, was_signalled;

/* No wait may be interrupted, as no signal is sent. On a busy machine a thread gets its turn just
 * after a tick, so the work must last until the next, or no timer would ever find it. */
static void work_a_little(int (*work)(void)) {
  for (int i = 0; i < 25000; i++)
    assert(work() == 111);
  int ready = poll(NULL, 0, 1);
  assert(ready == 0 || was_signalled);
}

static void *run_old_thread(void *unused) {
  for (;;)
    work_a_little(in_old_thread);
  return unused;
}

static void *run_new_thread(void *unused) {
  work_a_little(in_new_thread);
  return unused;
}

static void on_hangup(int number) {
  must_restart = was_signalled = number;
}

static void drop_privileges(int number) {
  was_signalled = number;
  if (setgid(NOBODY) != 0 || setuid(NOBODY) != 0)
    abort();
}

static void take_step(const char *step) {
  pthread_t thread;
  if (!strcmp(step, "daemon") && (daemon(1, 0) != 0 || fork() != 0))
    _exit(0);
  if (!strcmp(step, "drop"))
    drop_privileges(0);
  if (!strcmp(step, "threads"))
    pthread_create(&thread, NULL, run_old_thread, NULL);
  pid_t parent = getpid();
  if (!strcmp(step, "child") && fork() == 0) {
    /* A parent that has changed its user may not send the signal of PR_SET_PDEATHSIG. */
    while (getppid() == parent)
      work_a_little(in_child);
    _exit(0);
  }
}

int main(int argc, char **argv) {
  bool makes_threads = false, is_idle = false, leaves = false;
  for (int i = 1; i < argc; i++) {
    take_step(argv[i]);
    makes_threads |= !strcmp(argv[i], "threads");
    is_idle |= !strcmp(argv[i], "idle");
    leaves |= !strcmp(argv[i], "leave");
  }
  alarm(120);
  signal(SIGHUP, on_hangup);
  signal(SIGUSR1, drop_privileges);
  FILE *file = fopen("pid.new", "w");
  if (!file || fprintf(file, "%d\n", getpid()) < 0 || fclose(file) != 0 || rename("pid.new", "pid"))
    abort();
  if (leaves)
    pthread_exit(NULL);
  while (!must_restart) {
    pthread_t thread;
    if (is_idle)
      pause();
    work_a_little(SERVE);
    if (makes_threads && pthread_create(&thread, NULL, run_new_thread, NULL) == 0)
      pthread_join(thread, NULL);
  }
  execv(argv[0], argv);
  return errno;
}
