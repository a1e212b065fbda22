#include "tools/record/software.h"

#include "support/clock.h"
#include "support/count.h"
#include "tools/record/preload.h"
#include "tools/record/program.h"

#include <stdio.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

enum {
  /* A command that ends with fewer samples than this, and leaves processes behind, may have
   * started a daemon. That is then recorded for a while, if it has probes or keeps busy. */
  LAUNCHER_BURSTS = 10,
  DAEMON_SECONDS = 30,
  BUSY_MS = 20, /* of CPU time, in IDLE_MS */
  MOST_NAMED = 5,
  IDLE_MS = 500,
};

static const uint64_t MILLISECOND = 1000000, NEVER = UINT64_MAX;

bool software_check(const Recording *recording, Error *error) {
  Arena arena = {0};
  const char *sampler;
  bool can = preload_find_sampler(&arena, &sampler, error) &&
             program_check_sampler(recording->program, error);
  arena_free(&arena);
  return can;
}

/* --- Waiting --- */

/* One that we were started to ignore, as by nohup, stays ignored. */
static sigset_t stopping_signals(void) {
  static const int NUMBERS[] = {SIGHUP, SIGINT, SIGQUIT, SIGTERM};
  sigset_t set;
  sigemptyset(&set);
  for (size_t i = 0; i < COUNT_OF(NUMBERS); i++) {
    struct sigaction action;
    if (sigaction(NUMBERS[i], NULL, &action) == 0 && action.sa_handler != SIG_IGN)
      sigaddset(&set, NUMBERS[i]);
  }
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
      sigandset(&set, &set, &recorder->child.received);
      recorder->is_over |= !sigisemptyset(&set);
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
  const char *channel;
  char *preload;
  if (!software_check(recording, error) || !preload_while_we_run(&window->arena, &preload, error) ||
      !window_open_direct(window, &channel, error))
    return false;
  char *variables[] = {preload, arena_printf(&window->arena, CHANNEL_VARIABLE "=%s", channel),
                       NULL};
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

/* --- What a command leaves behind --- */

static const Member *first_survivor(const Family *family) {
  for (uint32_t i = 0; i < family->members.count; i++)
    if (family->members.items[i].is_alive)
      return &family->members.items[i];
  return NULL;
}

static void warn_of_survivor(Recorder *recorder) {
  const Member *left = first_survivor(&recorder->family);
  if (left)
    fprintf(stderr,
            "afdo: warning: the command has left %s running in the background; to record that, use "
            "'afdo record --pid %d --duration %d'\n",
            member_label(&recorder->window.arena, left), left->pid, DAEMON_SECONDS);
}

/* In its program, or in a library that is being profiled. */
static bool has_code_to_profile(const Member *member, const Binaries *binaries) {
  bool has_it = program_has_probes(member_program(member).path);
  for (uint32_t i = 0; !has_it && i < binaries->all.count; i++)
    has_it = !binaries->all.items[i]->is_program &&
             member_maps(member, binaries->all.items[i]->path, false);
  return has_it;
}

/* A survivor that is worth the wait, unlike a helper that a script has started. Or NULL. */
static const Member *find_daemon(Recorder *recorder) {
  const Member *found = NULL;
  window_attend(&recorder->window);
  for (uint32_t i = 0; i < recorder->family.members.count; i++) {
    Member *member = &recorder->family.members.items[i];
    bool is_busy = member->cpu_ms >= member->noted_cpu_ms + BUSY_MS;
    member->noted_cpu_ms = member->cpu_ms;
    if (!found && member->is_alive && member->is_attended &&
        (is_busy || has_code_to_profile(member, &recorder->window.profgen->binaries)))
      found = member;
  }
  return found;
}

/* Returns whether to go on waiting. */
static bool look_for_daemon(Recorder *recorder) {
  const Member *daemon = find_daemon(recorder);
  if (!daemon) {
    warn_of_survivor(recorder);
    return false;
  }
  if (!recorder->has_daemon)
    fprintf(stderr,
            "afdo: the command has left %s in the background; recording that for up to %d s, or "
            "until Ctrl-C\n",
            member_label(&recorder->window.arena, daemon), DAEMON_SECONDS);
  recorder->has_daemon = true;
  recorder->patience_ns = clock_ns(CLOCK_MONOTONIC) + IDLE_MS * MILLISECOND;
  return true;
}

/* Returns when the window ends, now that the command has. A daemon gets a moment to start. */
static uint64_t after_command(Recorder *recorder, uint64_t end) {
  const Recording *recording = recorder->recording;
  window_attend(&recorder->window);
  if (recording->duration_ns)
    return end;
  if (recorder->is_over || recording->exact || recording->status ||
      window_burst_count(&recorder->window) >= LAUNCHER_BURSTS) {
    warn_of_survivor(recorder);
    return 0;
  }
  uint64_t now = clock_ns(CLOCK_MONOTONIC);
  recorder->patience_ns = now + IDLE_MS * MILLISECOND;
  return now + MILLISECOND * 1000 * DAEMON_SECONDS;
}

/* --- Windows --- */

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
    if (recorder->patience_ns && now >= recorder->patience_ns && !look_for_daemon(recorder))
      end = 0;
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
