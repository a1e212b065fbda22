#include "tools/record/software.h"

#include "support/clock.h"
#include "support/count.h"
#include "tools/record/program.h"
#include "tools/toolchain/installation.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

enum {
  /* A command that ends with fewer samples than this, and leaves processes behind, is taken to have
   * started a daemon. That is then recorded for a while. */
  LAUNCHER_BURSTS = 10,
  DAEMON_SECONDS = 30,
  MOST_NAMED = 5,
  IDLE_MS = 500,
};

static const uint64_t MILLISECOND = 1000000, NEVER = UINT64_MAX;

/* --- The sampler's library --- */

static bool find_sampler(Arena *arena, const char **sampler, Error *error) {
  return installation_part(arena, NULL, "afdo-sampler.so", sampler, error) ||
         fail_within(error, "the sampler is built only for x86-64");
}

/* LD_PRELOAD has no way to quote these. */
static bool can_be_preloaded(const char *path) {
  return !strpbrk(path, " :");
}

static char *preloading(Arena *arena, const char *sampler) {
  const char *others = getenv("LD_PRELOAD");
  if (others && strstr(others, sampler))
    return arena_printf(arena, "LD_PRELOAD=%s", others);
  return arena_printf(arena, "LD_PRELOAD=%s%s%s", others ? others : "", others ? ":" : "", sampler);
}

bool software_check(const Recording *recording, Error *error) {
  Arena arena = {0};
  const char *sampler;
  bool can =
      find_sampler(&arena, &sampler, error) && program_check_sampler(recording->program, error);
  arena_free(&arena);
  return can;
}

void software_become(char **command, Error *error) {
  Arena arena = {0};
  const char *sampler;
  int cause = EINVAL;
  if (find_sampler(&arena, &sampler, error) &&
      (can_be_preloaded(sampler) ||
       fail(error,
            "%s: LD_PRELOAD cannot name a path with a space or a colon; install afdo elsewhere",
            sampler))) {
    putenv(preloading(&arena, sampler));
    execvp(command[0], command);
    cause = errno;
    fail_errno(error, command[0], "run");
    unsetenv("LD_PRELOAD");
  }
  arena_free(&arena);
  errno = cause;
}

/* --- Waiting --- */

static sigset_t stopping_signals(void) {
  sigset_t set;
  sigemptyset(&set);
  sigaddset(&set, SIGINT);
  sigaddset(&set, SIGTERM);
  sigaddset(&set, SIGHUP);
  return set;
}

/* With no command to pass them on to, these end the recording in good order. */
static void take_stopping_signals(void) {
  sigset_t set = stopping_signals();
  sigprocmask(SIG_BLOCK, &set, NULL);
}

/* A daemon becomes our child, so that we do not lose sight of it. */
static void reap_orphans(const Recorder *recorder) {
  for (siginfo_t info = {0};
       waitid(P_ALL, 0, &info, WEXITED | WNOHANG | WNOWAIT) == 0 && info.si_pid; info.si_pid = 0) {
    if (recorder->has_child &&
        (info.si_pid == recorder->child.pid || info.si_pid == recorder->child.witness))
      return;
    waitpid(info.si_pid, NULL, 0);
  }
}

/* Returns early if the command ends, or we are told to stop. */
static void wait_until(Recorder *recorder, uint64_t time) {
  uint64_t now = clock_ns(CLOCK_MONOTONIC);
  do {
    long milliseconds = (long)((count_subtract(time, now) + MILLISECOND - 1) / MILLISECOND);
    sigset_t set = stopping_signals();
    if (!recorder->has_child) {
      struct timespec limit = {milliseconds / 1000, milliseconds % 1000 * (long)MILLISECOND};
      recorder->is_over |= sigtimedwait(&set, NULL, &limit) > 0;
    } else if (child_wait(&recorder->child, milliseconds)) {
      recorder->has_child = false;
      recorder->recording->status = recorder->child.status;
      take_stopping_signals();
      time = 0;
    }
    reap_orphans(recorder);
    now = clock_ns(CLOCK_MONOTONIC);
  } while (now < time && !recorder->is_over);
}

/* --- Starting --- */

static bool start_command(Recorder *recorder, Error *error) {
  Recording *recording = recorder->recording;
  Window *window = &recorder->window;
  const char *sampler, *channel;
  if (!software_check(recording, error) || !find_sampler(&window->arena, &sampler, error) ||
      !window_open_direct(window, &channel, error))
    return false;
  if (!can_be_preloaded(sampler)) {
    int file = open(sampler, O_RDONLY | O_CLOEXEC);
    if (file < 0)
      return fail_errno(error, sampler, "open");
    sampler = arena_printf(&window->arena, "/proc/%d/fd/%d", getpid(), file);
  }
  char *variables[] = {preloading(&window->arena, sampler),
                       arena_printf(&window->arena, CHANNEL_VARIABLE "=%s", channel), NULL};
  fprintf(stderr, "afdo: recording with the software sampler%s\n",
          recording->exact ? ", every branch" : "");
  prctl(PR_SET_CHILD_SUBREAPER, 1);
  recorder->has_child = child_start(&recorder->child, recording->command, variables, error);
  recorder->family.parent = getpid();
  recorder->family.excluded = recorder->child.witness;
  return recorder->has_child;
}

static bool attach(Recorder *recorder, Error *error) {
  Family *family = &recorder->family;
  Window *window = &recorder->window;
  take_stopping_signals();
  if (!family_start_with(family, recorder->recording->pid, error))
    return false;
  family_renew(family);
  window_attend(window);
  if (!family->alive_count)
    return fail(error, "process %d has ended", recorder->recording->pid);
  const Member *first = &family->members.items[0];
  if (first->obstacle && !window->attended_count)
    return fail(error, "%s cannot be recorded: %s", member_label(&window->arena, first),
                first->obstacle);
  fprintf(stderr, "afdo: recording %s and its descendants\n", member_label(&window->arena, first));
  for (uint32_t i = 0, named = 0; i < family->members.count && named < MOST_NAMED; i++) {
    const Member *member = &family->members.items[i];
    if (!member->obstacle)
      continue;
    named++;
    fprintf(stderr, "afdo: warning: %s cannot be recorded: %s\n",
            member_label(&window->arena, member), member->obstacle);
  }
  return true;
}

/* --- Windows --- */

static const Member *first_survivor(const Family *family) {
  for (uint32_t i = 0; i < family->members.count; i++)
    if (family->members.items[i].is_alive)
      return &family->members.items[i];
  return NULL;
}

/* Returns when the window ends, now that the command has. */
static uint64_t after_command(Recorder *recorder, uint64_t end) {
  const Recording *recording = recorder->recording;
  Window *window = &recorder->window;
  window_attend(window);
  const Member *left = first_survivor(&recorder->family);
  if (!left || recording->duration_ns)
    return end;
  const char *label = member_label(&window->arena, left);
  if (window_burst_count(window) < LAUNCHER_BURSTS && !recording->exact && !recording->status) {
    fprintf(stderr,
            "afdo: the command has left %s in the background; recording that for up to %d s, or "
            "until Ctrl-C\n",
            label, DAEMON_SECONDS);
    return clock_ns(CLOCK_MONOTONIC) + MILLISECOND * 1000 * DAEMON_SECONDS;
  }
  profgen_warn(window->profgen,
               "the command has left %s running in the background; to record that, use 'afdo "
               "record --pid %d --duration %d'",
               label, left->pid, DAEMON_SECONDS);
  return 0;
}

bool recorder_take_window(Recorder *recorder, Profgen *profgen, Error *error) {
  Recording *recording = recorder->recording;
  Window *window = &recorder->window;
  *window = (Window){.recording = recording, .family = &recorder->family, .profgen = profgen};
  window_open(window);
  if (!recorder->has_started && !(recording->pid ? attach : start_command)(recorder, error)) {
    recorder->is_over = true;
    return false;
  }
  recorder->has_started = true;
  recorder->next_window_ns = window->started_ns + recording->every_ns;
  uint64_t end = recording->duration_ns ? window->started_ns + recording->duration_ns : NEVER;
  for (uint64_t now = 0; now < end && !recorder->is_over; now = clock_ns(CLOCK_MONOTONIC)) {
    bool had_child = recorder->has_child;
    uint64_t pause = (uint64_t)window_listen(window) * MILLISECOND;
    if (had_child || recorder->family.alive_count)
      wait_until(recorder, count_min(clock_ns(CLOCK_MONOTONIC) + pause, end));
    if (had_child && !recorder->has_child) {
      window_listen(window);
      end = after_command(recorder, end);
    }
    recorder->is_over |= !recorder->has_child && !recorder->family.alive_count;
  }
  return window_finish(window, error);
}

bool recorder_end_window(Recorder *recorder, bool keeps_copy, Error *error) {
  return window_close(&recorder->window, keeps_copy, error);
}

bool recorder_await_next(Recorder *recorder) {
  uint64_t every = recorder->recording->every_ns, next = recorder->next_window_ns;
  recorder->next_window_ns = count_max(next, clock_ns(CLOCK_MONOTONIC)) + every;
  do {
    if (!every || !recorder->has_started || recorder->is_over)
      return false;
    wait_until(recorder, count_min(next, clock_ns(CLOCK_MONOTONIC) + 2UL * IDLE_MS * MILLISECOND));
    family_scan(&recorder->family);
    recorder->is_over |= !recorder->has_child && !recorder->family.alive_count;
  } while (clock_ns(CLOCK_MONOTONIC) < next);
  return !recorder->is_over;
}

void recorder_stop(Recorder *recorder) {
  while (recorder->has_child)
    wait_until(recorder, clock_ns(CLOCK_MONOTONIC) + IDLE_MS * MILLISECOND);
  family_free(&recorder->family);
}
