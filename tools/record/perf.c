/* Recording with perf, where the processor keeps branch records.
 *
 * perf takes signals for itself, and ends its own command with SIGTERM. So the command is our
 * child, as under the software sampler, and perf attaches to it from a session of its own. What
 * perf runs is `cat`, whose echo says that sampling has begun, and whose end stops it. */
#include "tools/record/record.h"

#include "support/file.h"
#include "tools/profgen/readers/call_stacks.h"
#include "tools/profgen/readers/recording.h"
#include "tools/record/child.h"

#include <errno.h>
#include <fcntl.h>
#include <glob.h>
#include <spawn.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

/* A prime, so that sampling does not fall in step with a loop. It gives a few thousand samples a
 * second. */
#define PERIOD "200003"

#define PMUS "/sys/bus/event_source/devices/"
#define TAKEN_ON(pmu) pmu "/br_inst_retired.near_taken/uppp"

typedef struct PerfEvent {
  const char *in_cpuinfo, *pmu; /* the machine must have both; the second may be NULL */
  const char *hardware, *name;
  const char *drawback; /* or NULL */
} PerfEvent;

/* Best first. An event should count taken branches, so that every range is equally likely to be
 * sampled. Each kind of core is named, or perf would skip one for which it lacks the event. */
static const PerfEvent EVENTS[] = {
    {"GenuineIntel", PMUS "cpu_lowpower", "Intel's LBR",
     TAKEN_ON("cpu_core") "," TAKEN_ON("cpu_atom") "," TAKEN_ON("cpu_lowpower"), NULL},
    {"GenuineIntel", PMUS "cpu_atom", "Intel's LBR", TAKEN_ON("cpu_core") "," TAKEN_ON("cpu_atom"),
     NULL},
    {"GenuineIntel", PMUS "cpu_atom", "Intel's LBR", TAKEN_ON("cpu_core"),
     "this perf cannot sample the E-cores; use a newer one, or keep the command on the P-cores "
     "with 'taskset -c $(cat " PMUS "cpu_core/cpus)'"},
    {"GenuineIntel", NULL, "Intel's LBR", "br_inst_retired.near_taken:uppp", NULL},
    {"AuthenticAMD", NULL, "AMD's branch records", "ex_ret_brn_tkn:u", NULL},
    {"CPU implementer", NULL, "Arm's BRBE", "brb_filtrate:u", NULL},
    {"CPU implementer", NULL, "Arm's BRBE", "pc_write_retired:u", NULL},
    {"CPU implementer", NULL, "Arm's BRBE", "br_retired:u",
     "perf has no event for taken branches here, so code with many untaken ones counts for too "
     "much"},
};

static bool suits_this_machine(const PerfEvent *event) {
  InputFile info;
  Error ignored;
  if ((event->pmu && access(event->pmu, F_OK) != 0) || !file_open(&info, "/proc/cpuinfo", &ignored))
    return false;
  bool suits = str_contains(info.bytes, event->in_cpuinfo);
  file_close(&info);
  return suits;
}

typedef struct Perf {
  const PerfEvent *event;
  pid_t pid;
  int socket;   /* to its `cat` */
  int messages; /* a file with its standard error, or -1 */
} Perf;

/* Returns an errno value. */
static int spawn(Perf *perf, pid_t target, const char *output, int socket) {
  char pid[sizeof "-2147483648"];
  snprintf(pid, sizeof pid, "%d", target);
  /* -N leaves ~/.debug alone. Watching for BPF programs would delay perf's end by a second. */
  const char *words[] = {"perf",
                         "record",
                         "-N",
                         "--no-bpf-event",
                         "-e",
                         perf->event->name,
                         "-c",
                         PERIOD,
                         "-j",
                         "any,u",
                         "--call-graph",
                         "fp",
                         "-o",
                         output,
                         "-p",
                         pid,
                         "--",
                         "cat",
                         NULL};
  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  posix_spawn_file_actions_adddup2(&actions, socket, STDIN_FILENO);
  posix_spawn_file_actions_adddup2(&actions, socket, STDOUT_FILENO);
  posix_spawn_file_actions_adddup2(&actions, perf->messages, STDERR_FILENO);
  sigset_t none;
  sigemptyset(&none);
  posix_spawnattr_t attributes;
  posix_spawnattr_init(&attributes);
  posix_spawnattr_setsigmask(&attributes, &none);
  posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSID | POSIX_SPAWN_SETSIGMASK);
  int cause = posix_spawnp(&perf->pid, words[0], &actions, &attributes, (char **)words, environ);
  posix_spawnattr_destroy(&attributes);
  posix_spawn_file_actions_destroy(&actions);
  return cause;
}

/* Returns once the recording is written. */
static void perf_stop(const Perf *perf) {
  shutdown(perf->socket, SHUT_WR);
  while (waitpid(perf->pid, NULL, 0) < 0 && errno == EINTR)
    continue;
  close(perf->socket);
}

/* Anything else that comes is from a script that stands in front of perf. */
static bool hear_echo(int socket) {
  char byte = '\0';
  send(socket, &byte, sizeof byte, MSG_NOSIGNAL);
  while (read(socket, &byte, sizeof byte) > 0)
    if (!byte)
      return true;
  return false;
}

static bool attach_with_event(Perf *perf, pid_t target, const char *output, Error *error) {
  int ends[2];
  close(perf->messages);
  perf->messages = memfd_create("perf", MFD_CLOEXEC);
  if (perf->messages < 0 || socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) != 0)
    return fail_errno(error, "perf", "run");
  perf->socket = ends[0];
  int cause = spawn(perf, target, output, ends[1]);
  close(ends[1]);
  if (cause) {
    close(perf->socket);
    errno = cause;
    return fail_errno(error, "perf", "run");
  }
  if (hear_echo(perf->socket))
    return true;
  perf_stop(perf);
  return fail(error, "perf could not record %s with the event %s", perf->event->hardware,
              perf->event->name);
}

/* Only trying tells whether perf is there, knows an event, and is permitted. The caller closes
 * `messages`, after a failure too. */
static bool perf_attach(Perf *perf, pid_t target, const char *output, Error *error) {
  *perf = (Perf){.messages = -1};
  error_set(error, "/proc/cpuinfo: no event for branch records is known for this processor");
  for (perf->event = EVENTS; perf->event < EVENTS + COUNT_OF(EVENTS); perf->event++)
    if (suits_this_machine(perf->event) && attach_with_event(perf, target, output, error))
      return true;
  return false;
}

static void show_messages(const Perf *perf) {
  InputFile text;
  Error ignored;
  if (!file_open_descriptor(&text, perf->messages, "perf", &ignored))
    return;
  fprintf(stderr, "%.*s", STR_ARG(text.bytes));
  file_close(&text);
}

static bool kernel_offers_branch_records(void) {
  glob_t found;
  bool offered = false;
  if (glob(PMUS "*/caps/branches", 0, NULL, &found) != 0)
    return false;
  for (size_t i = 0; i < found.gl_pathc; i++) {
    InputFile depth;
    Error ignored;
    if (file_open(&depth, found.gl_pathv[i], &ignored)) {
      offered |= depth.bytes.length && depth.bytes.data[0] != '0';
      file_close(&depth);
    }
  }
  globfree(&found);
  return offered;
}

bool record_can_use_perf(void) {
  if (!kernel_offers_branch_records())
    return false;
  Perf perf;
  Error ignored;
  bool works = perf_attach(&perf, getpid(), "/dev/null", &ignored);
  if (works)
    perf_stop(&perf);
  close(perf.messages);
  return works;
}

static void check_frame_pointers(const Binary *binary) {
  if (call_stacks_would_be_cut(binary))
    fprintf(stderr, "afdo: warning: %s: its profile will lack most contexts; %s\n", binary->path,
            FRAME_POINTER_ADVICE);
}

/* This is said at once, so that a long run need not be wasted. */
static void check_binaries(const Recording *recording, const Profgen *profgen) {
  for (uint32_t i = 0; i < profgen->binaries.all.count; i++)
    check_frame_pointers(profgen->binaries.all.items[i]);
  if (!profgen->adopts_binaries)
    return;
  Binary program;
  Error ignored; /* it may be a script */
  if (binary_open(&program, recording->program, NULL, &ignored) && binary_load(&program, &ignored))
    check_frame_pointers(&program);
  binary_close(&program);
}

static bool run_command(Recording *recording, Child *child, const Perf *perf, Error *error) {
  fprintf(stderr, "afdo: recording with perf and %s\n", perf->event->hardware);
  if (perf->event->drawback)
    fprintf(stderr, "afdo: warning: %s\n", perf->event->drawback);
  bool started = child_release(child, error);
  while (started && !child_wait(child, 1000))
    continue;
  perf_stop(perf);
  recording->status = started ? child->status : 0;
  return started;
}

static bool run_perf(Recording *recording, const char *output, Profgen *profgen, Error *error) {
  check_binaries(recording, profgen);
  Child child;
  Perf perf;
  if (!child_hold(&child, recording->command, (char *[]){NULL}, error))
    return false;
  bool attached = perf_attach(&perf, child.pid, output, error);
  if (!attached)
    child_cancel(&child);
  bool ran = attached && run_command(recording, &child, &perf, error);
  bool done = ran && (recording_read_launched(profgen, output, (uint32_t)child.pid, error) ||
                      fail_within(error, "perf left no usable recording"));
  if (!attached || (ran && !done))
    show_messages(&perf);
  close(perf.messages);
  return done;
}

bool record_with_perf(Recording *recording, Profgen *profgen, Error *error) {
  Arena arena = {0};
  bool done;
  if (recording->perf_data) { /* to perf, "-" would be its standard output */
    done = run_perf(recording, file_absolute(&arena, recording->perf_data), profgen, error);
  } else {
    char *folder = file_temporary_pattern(&arena);
    done = mkdtemp(folder) || fail_errno(error, folder, "create");
    const char *output = arena_printf(&arena, "%s/perf.data", folder);
    done = done && run_perf(recording, output, profgen, error);
    unlink(output);
    unlink(arena_printf(&arena, "%s.old", output)); /* perf's backup of a failed attempt */
    rmdir(folder);
  }
  arena_free(&arena);
  return done;
}
