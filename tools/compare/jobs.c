#include "tools/compare/jobs.h"

#include "support/clock.h"
#include "support/text.h"

#include <dirent.h>
#include <fcntl.h>
#include <glob.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

/* From SIGTERM to SIGKILL: for a server to shut down, and after an error or Ctrl-C. */
enum { SHUTDOWN_SECONDS = 60, HASTY_SECONDS = 3 };

/* How much of a failed command's standard error is shown. */
enum { SHOWN_BYTES = 800 };

double jobs_clock(void) {
  return (double)clock_ns(CLOCK_MONOTONIC) / 1e9;
}

void jobs_open(Jobs *jobs) {
  static const int ENDINGS[] = {SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGPIPE};
  *jobs = (Jobs){.old_child_handler = signal(SIGCHLD, SIG_DFL)};
  sigemptyset(&jobs->watched);
  sigaddset(&jobs->watched, SIGCHLD);
  for (size_t i = 0; i < COUNT_OF(ENDINGS); i++) {
    struct sigaction action;
    if (sigaction(ENDINGS[i], NULL, &action) == 0 && action.sa_handler != SIG_IGN)
      sigaddset(&jobs->watched, ENDINGS[i]);
  }
  sigprocmask(SIG_BLOCK, &jobs->watched, &jobs->old_mask);
  prctl(PR_SET_CHILD_SUBREAPER, 1);
}

static void close_files(Job *job) {
  if (job->has_files) {
    close(job->output);
    close(job->errors);
  }
  job->has_files = false;
}

static _Noreturn void become(const Jobs *jobs, const Job *job) {
  char number[16];
  snprintf(number, sizeof number, "%u", job->number);
  int nothing = open("/dev/null", O_RDWR | O_CLOEXEC);
  setsid();
  prctl(PR_SET_PDEATHSIG, SIGTERM);
  sigprocmask(SIG_SETMASK, &jobs->old_mask, NULL);
  dup2(job->errors, STDERR_FILENO);
  if (nothing >= 0 && dup2(nothing, STDIN_FILENO) >= 0 &&
      dup2(job->keeps_output ? job->output : nothing, STDOUT_FILENO) >= 0 &&
      (!job->cores || sched_setaffinity(0, sizeof *job->cores, job->cores) == 0))
    execl("/bin/sh", "sh", "-c", "--", job->command, "sh", number, (char *)NULL);
  perror("cannot start /bin/sh");
  _exit(127);
}

bool jobs_start(Jobs *jobs, Job *job, Error *error) {
  if (!job->session)
    vec_push(&jobs->arena, &jobs->known, job);
  close_files(job);
  job->output = memfd_create("output", MFD_CLOEXEC);
  job->errors = memfd_create("errors", MFD_CLOEXEC);
  job->has_files = true;
  job->cpu_seconds = job->kill_time = 0;
  job->shell_has_ended = job->has_leftovers = false;
  job->started = jobs_clock();
  job->session = job->output < 0 || job->errors < 0 ? -1 : fork();
  if (job->session == 0)
    become(jobs, job);
  job->is_running = job->session > 0;
  return job->is_running || fail_errno(error, job->title, "run");
}

/* Calls `visit` for each of the job's processes, and returns the sum. Its process group would not
 * do, since programs such as timeout start groups of their own. */
static unsigned sum_over_processes(const Job *job, unsigned (*visit)(pid_t process, int value),
                                   int value) {
  unsigned sum = 0;
  DIR *processes = opendir("/proc");
  for (const struct dirent *entry; processes && (entry = readdir(processes));) {
    uint64_t process;
    if (str_to_number(str_from(entry->d_name), INT32_MAX, &process) &&
        getsid((pid_t)process) == job->session)
      sum += visit((pid_t)process, value);
  }
  if (processes)
    closedir(processes);
  return sum;
}

static unsigned signal_process(pid_t process, int number) {
  return kill(process, number) == 0;
}

/* Returns whether any process got it. A shell that was only just forked may have no session yet. */
static bool send_signal(const Job *job, int number) {
  return sum_over_processes(job, signal_process, number) ||
         (!job->shell_has_ended && signal_process(job->session, number));
}

static void stop_within(Job *job, double seconds) {
  if (!job->is_running)
    return;
  if (!job->kill_time)
    send_signal(job, SIGTERM);
  if (!job->kill_time || job->kill_time > jobs_clock() + seconds)
    job->kill_time = jobs_clock() + seconds;
}

void job_stop(Job *job) {
  stop_within(job, SHUTDOWN_SECONDS);
}

static double seconds_of(struct timeval time) {
  return (double)time.tv_sec + (double)time.tv_usec / 1e6;
}

static bool is_by_sigterm(int status) {
  return WIFSIGNALED(status) ? WTERMSIG(status) == SIGTERM : WEXITSTATUS(status) == 128 + SIGTERM;
}

/* Collects one ended process, if there is one. Its session can be asked only before that. */
static bool reap(Jobs *jobs) {
  siginfo_t ended = {0};
  if (waitid(P_ALL, 0, &ended, WEXITED | WNOHANG | WNOWAIT) != 0 || !ended.si_pid)
    return false;
  pid_t session = getsid(ended.si_pid);
  struct rusage usage;
  int status;
  wait4(ended.si_pid, &status, 0, &usage);
  for (uint32_t i = 0; i < jobs->known.count; i++) {
    Job *job = jobs->known.items[i];
    if (!job->is_running || (job->session != session && job->session != ended.si_pid))
      continue;
    job->cpu_seconds += seconds_of(usage.ru_utime) + seconds_of(usage.ru_stime);
    bool is_shell = job->session == ended.si_pid;
    if (is_shell) {
      job->shell_has_ended = true;
      job->wall_seconds = jobs_clock() - job->started;
    }
    /* A server outlives the shell that SIGTERM has ended, and its status is then the job's. */
    bool counts = job->kill_time ? !job->has_leftovers && !is_by_sigterm(status) : is_shell;
    if (counts && !job->status)
      job->status = status;
  }
  return true;
}

static void update(Job *job) {
  double overdue = job->kill_time ? jobs_clock() - job->kill_time : 0;
  if (job->shell_has_ended && (!send_signal(job, 0) || overdue > HASTY_SECONDS)) {
    job->is_running = false;
  } else if (job->shell_has_ended && !job->kill_time) {
    job->has_leftovers = true;
    stop_within(job, HASTY_SECONDS);
  } else if (overdue > 0) {
    send_signal(job, SIGKILL);
  }
}

static void watch(Jobs *jobs, double seconds) {
  long nanoseconds = (long)((seconds < 0.5 ? seconds : 0.5) * 1e9);
  int number = sigtimedwait(&jobs->watched, NULL, &(struct timespec){.tv_nsec = nanoseconds});
  if (number > 0 && number != SIGCHLD)
    jobs->interruption = number;
  while (reap(jobs))
    continue;
  for (uint32_t i = 0; i < jobs->known.count; i++)
    if (jobs->known.items[i]->is_running)
      update(jobs->known.items[i]);
}

/* On one line, as every error is. */
static const char *last_words(Arena *arena, const Job *job) {
  char bytes[SHOWN_BYTES];
  off_t end = lseek(job->errors, 0, SEEK_END), start = end > SHOWN_BYTES ? end - SHOWN_BYTES : 0;
  ssize_t length = pread(job->errors, bytes, sizeof bytes, start);
  const char *words = "", *separator = start ? ", after saying: ..." : ", after saying: ";
  for (Str rest = {bytes, length > 0 ? (size_t)length : 0}; rest.length;) {
    Str line = str_trim(text_take_line(&rest));
    if (!line.length)
      continue;
    words = arena_printf(arena, "%s%s%s", words, separator, text_printable(arena, line));
    separator = " | ";
  }
  return words;
}

static bool fail_job(Arena *arena, const Job *job, Error *error) {
  const char *words = last_words(arena, job);
  if (WIFEXITED(job->status))
    return fail(error, "%s failed with status %d%s", job->title, WEXITSTATUS(job->status), words);
  if (job->kill_time && jobs_clock() > job->kill_time)
    return fail(error, "%s did not end within %d s of SIGTERM%s", job->title, SHUTDOWN_SECONDS,
                words);
  return fail(error, "%s was ended by signal %d (%s)%s", job->title, WTERMSIG(job->status),
              strsignal(WTERMSIG(job->status)), words);
}

bool jobs_wait(Jobs *jobs, double seconds, Error *error) {
  watch(jobs, seconds);
  if (jobs->interruption)
    return fail(error, "interrupted");
  for (uint32_t i = 0; i < jobs->known.count; i++)
    if (jobs->known.items[i]->status)
      return fail_job(&jobs->arena, jobs->known.items[i], error);
  return true;
}

void jobs_close(Jobs *jobs) {
  for (uint32_t i = 0; i < jobs->known.count; i++)
    stop_within(jobs->known.items[i], HASTY_SECONDS);
  for (uint32_t i = 0; i < jobs->known.count; i++) {
    while (jobs->known.items[i]->is_running)
      watch(jobs, 0.05);
    close_files(jobs->known.items[i]);
  }
  arena_free(&jobs->arena);
  prctl(PR_SET_CHILD_SUBREAPER, 0);
  signal(SIGCHLD, jobs->old_child_handler);
  if (jobs->interruption)
    raise(jobs->interruption);
  sigprocmask(SIG_SETMASK, &jobs->old_mask, NULL);
}

/* The state follows the thread's name, which is in parentheses and may hold some itself. */
static bool is_runnable(const char *stat_path) {
  char text[128] = "";
  int file = open(stat_path, O_RDONLY | O_CLOEXEC);
  bool was_read = file >= 0 && read(file, text, sizeof text - 1) > 0;
  if (file >= 0)
    close(file);
  const char *end = was_read ? strrchr(text, ')') : NULL;
  return end && strncmp(end, ") R", 3) == 0;
}

static unsigned runnable_threads(pid_t process, int unused) {
  (void)unused;
  char pattern[64];
  snprintf(pattern, sizeof pattern, "/proc/%d/task/*/stat", process);
  glob_t threads = {0};
  glob(pattern, GLOB_NOSORT, NULL, &threads);
  unsigned count = 0;
  for (size_t i = 0; i < threads.gl_pathc; i++)
    count += is_runnable(threads.gl_pathv[i]);
  globfree(&threads);
  return count;
}

unsigned job_runnable_threads(const Job *job) {
  return sum_over_processes(job, runnable_threads, 0);
}
