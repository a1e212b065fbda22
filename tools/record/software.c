/* Recording with our own sampler. */
#include "tools/record/record.h"

#include "support/count.h"
#include "support/parallel.h"
#include "tools/profgen/readers/channel_reader.h"
#include "tools/record/child.h"
#include "tools/record/governor.h"
#include "tools/record/program.h"
#include "tools/toolchain/installation.h"

#include <fcntl.h>
#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <time.h>
#include <unistd.h>

enum {
  /* Each time that the recorder wakes, it may push the program out of the processor's caches. */
  FIRST_PAUSE_MS = 50,
  LONGEST_PAUSE_MS = 400,
  EXACT_PERIOD_US = 1000,
  /* What making the profile takes for each step of the tally, as measured on CPython. */
  FINISHING_NS_PER_STEP = 3000,
};

static const char *const PROBLEMS[PROBLEM_COUNT] = {
    [PROBLEM_NO_XSAVE] = "the processor has no XSAVE instruction",
    [PROBLEM_SHADOW_STACK] = "the program runs with a shadow stack",
    [PROBLEM_SANITIZER] = "it is built with ThreadSanitizer or MemorySanitizer",
    [PROBLEM_NO_TIMER] = "no timer could be created; see 'ulimit -i', and any seccomp filter",
    [PROBLEM_NO_MEMORY] = "no memory could be mapped for the sampler; see 'ulimit -v'",
    [PROBLEM_NO_WRITABLE_CODE] = "it may not have memory that is both writable and executable, as "
                                 "under PR_SET_MDWE, systemd's MemoryDenyWriteExecute or SELinux",
    [PROBLEM_FOREIGN_HANDLER] =
        "it has set a handler for faults by a system call of its own, or may not call sigaction",
    [PROBLEM_TOO_MUCH_CODE] =
        "its programs and libraries have more than 4,096 segments or 1 GB of code",
};

/* Our descriptors, by a name that the program's processes can open. */
static const char *path_of_descriptor(Arena *arena, int descriptor) {
  return arena_printf(arena, "/proc/%d/fd/%d", getpid(), descriptor);
}

static bool find_sampler(Arena *arena, const char **sampler, Error *error) {
  if (!installation_part(arena, NULL, "afdo-sampler.so", sampler, error))
    return false;
  int descriptor = open(*sampler, O_RDONLY | O_CLOEXEC);
  if (descriptor < 0)
    return fail_errno(error, *sampler, "open");
  if (strpbrk(*sampler, " :")) /* LD_PRELOAD has no way to quote those */
    *sampler = path_of_descriptor(arena, descriptor);
  else
    close(descriptor);
  return true;
}

bool record_check_software(const Recording *recording, Error *error) {
  Arena arena = {0};
  const char *sampler;
  bool can = (installation_part(&arena, NULL, "afdo-sampler.so", &sampler, error) ||
              fail_within(error, "the sampler is built only for x86-64")) &&
             program_check_sampler(recording->program, error);
  arena_free(&arena);
  return can;
}

/* Its pages take memory only once they are used, and it vanishes with its last user. */
static bool create_channel(ChannelReader *reader, int *descriptor, Error *error) {
  reader->slot_count = (uint32_t)count_min(56 + 4UL * parallel_cores(), MOST_SLOTS);
  size_t size = channel_bytes(reader->slot_count);
  *descriptor = memfd_create("afdo", MFD_CLOEXEC);
  if (*descriptor < 0 || ftruncate(*descriptor, (off_t)size) != 0)
    return fail_errno(error, "shared memory", "create");
  Channel *channel = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_SHARED, *descriptor, 0);
  if (channel == MAP_FAILED)
    return fail_errno(error, "shared memory", "map");
  channel->version = CHANNEL_VERSION;
  channel->recorder_pid = getpid();
  channel->exact = reader->is_exact;
  reader->channel = channel;
  return true;
}

static uint64_t clock_ns(clockid_t clock) {
  struct timespec now;
  clock_gettime(clock, &now);
  return (uint64_t)now.tv_sec * 1000000000 + (uint64_t)now.tv_nsec;
}

/* Reads the channel while the program runs, and sets the pace of its bursts. */
typedef struct Listener {
  const Recording *recording;
  ChannelReader *reader;
  Governor governor;
  uint64_t reading_ns;
  long pause_ms;
} Listener;

static void set_pace(Listener *listener) {
  enum { FIRST_BIRTH_ODDS = 256 };
  const ChannelReader *reader = listener->reader;
  const BurstTotals *totals = &reader->totals;
  Channel *channel = reader->channel;
  uint64_t own_ns = clock_ns(CLOCK_PROCESS_CPUTIME_ID) +
                    (uint64_t)reader->tally.steps.count * FINISHING_NS_PER_STEP;
  Spending spending = {(double)channel->cpu_ns, (double)totals->stands_for_ns,
                       (double)totals->bursts,
                       (double)totals->cost_ns + (double)listener->reading_ns,
                       (double)(own_ns - listener->reading_ns)};
  uint32_t fixed = reader->is_exact ? EXACT_PERIOD_US : listener->recording->period_us;
  channel->period_us = fixed ? fixed : governor_period_us(&listener->governor, spending);
  channel->birth_odds =
      totals->branches
          ? (uint32_t)fmin(totals->executions / (double)totals->branches / WEIGHT_SCALE + 1,
                           UINT32_MAX)
          : FIRST_BIRTH_ODDS;
  if (getenv("DUMP"))
    fprintf(stderr,
            "PACE cpu %.0f user %.0f bursts %.0f branches %lu cost %.1f reading %.1f fixed %.1f "
            "steps %u period %u\n",
            spending.program_ns / 1e6, spending.user_ns / 1e6, spending.bursts, totals->branches,
            totals->cost_ns / 1e6, listener->reading_ns / 1e6, spending.fixed_ns / 1e6,
            reader->tally.steps.count, channel->period_us);
}

/* The pause is what lets about a third of the slots fill. */
static void listen_once(Listener *listener) {
  ChannelReader *reader = listener->reader;
  channel_reader_meet_files(reader);
  uint64_t before = clock_ns(CLOCK_PROCESS_CPUTIME_ID);
  uint32_t taken = channel_reader_drain(reader, clock_ns(CLOCK_MONOTONIC));
  listener->reading_ns += clock_ns(CLOCK_PROCESS_CPUTIME_ID) - before;
  set_pace(listener);
  long fitting = (listener->pause_ms + 1) * reader->slot_count / 3 / (taken + 1L);
  listener->pause_ms =
      (long)count_min(count_min((uint64_t)fitting, 2 * (uint64_t)listener->pause_ms + 1),
                      reader->is_exact ? 1 : LONGEST_PAUSE_MS);
}

static bool run_command(Arena *arena, Recording *recording, ChannelReader *reader, int descriptor,
                        Error *error) {
  const char *sampler = NULL, *preloaded = getenv("LD_PRELOAD");
  if (!find_sampler(arena, &sampler, error))
    return false;
  char *variables[] = {
      arena_printf(arena, "LD_PRELOAD=%s%s%s", preloaded ? preloaded : "", preloaded ? ":" : "",
                   sampler),
      arena_printf(arena, CHANNEL_VARIABLE "=%s", path_of_descriptor(arena, descriptor)), NULL};
  Listener listener = {
      recording, reader, {.share = recording->overhead}, 0, reader->is_exact ? 1 : FIRST_PAUSE_MS};
  set_pace(&listener);
  Child child;
  if (!child_start(&child, recording->command, variables, error))
    return false;
  while (!child_wait(&child, listener.pause_ms))
    listen_once(&listener);
  reader->channel->closed = true;
  channel_reader_finish(reader);
  recording->status = child.status;
  recording->added_ns = reader->totals.cost_ns;
  return true;
}

static bool judge(const Recording *recording, const ChannelReader *reader, Error *error) {
  const Channel *channel = reader->channel;
  Profgen *profgen = reader->map.profgen;
  uint32_t number = channel->problem;
  const char *problem = number < PROBLEM_COUNT ? PROBLEMS[number] : NULL;
  if (recording->status == 128 + SIGSYS)
    profgen_warn(profgen, "the command was ended by SIGSYS; a seccomp filter must allow the "
                          "sampler's system calls, or answer them with an error");
  if (!channel->process_count)
    return fail(error,
                "%s: the sampler was not loaded into it; it needs a dynamically linked "
                "program with glibc 2.35 or later, and no added privileges",
                recording->program);
  if (!reader->totals.bursts && recording->status == 128 + SIGSYS)
    return fail(error,
                "%s: SIGSYS ended it before the first sample; its seccomp filter must allow the "
                "sampler's system calls, or answer them with an error",
                recording->program);
  if (!reader->totals.bursts && problem)
    return fail(error, "%s: it could not be sampled: %s", recording->program, problem);
  if (!reader->totals.bursts)
    return fail(error,
                "%s: it ended before the first sample; record a run with a few seconds of "
                "CPU time, or use --exact",
                recording->program);
  if (problem)
    profgen_warn(profgen, "some threads could not be sampled: %s", problem);
  if (recording->exact && channel->gaps)
    profgen_warn(profgen,
                 "the recording has %" PRIu64 " gaps of a few milliseconds at most, "
                 "where following the program was not safe",
                 (uint64_t)channel->gaps);
  return true;
}

bool record_in_software(Recording *recording, Profgen *profgen, Error *error) {
  Arena arena = {0};
  ChannelReader *reader = NEW(&arena, ChannelReader);
  reader->copy = recording->perf_data ? NEW(&arena, PerfWriter) : NULL;
  reader->thinning = recording->thinning;
  channel_reader_start(reader, profgen, recording->exact);
  profgen->quality.is_exact = recording->exact && recording->thinning <= 1;
  int descriptor;
  bool done =
      record_check_software(recording, error) && create_channel(reader, &descriptor, error) &&
      (!reader->copy || perf_writer_start(reader->copy, recording->perf_data, &reader->map, error));
  if (done) {
    fprintf(stderr, "afdo: recording with the software sampler%s\n",
            recording->exact ? ", every branch" : "");
    done = run_command(&arena, recording, reader, descriptor, error) &&
           judge(recording, reader, error);
    if (reader->copy && !perf_writer_finish(reader->copy, done, error))
      done = false;
  }
  arena_free(&arena);
  return done;
}
