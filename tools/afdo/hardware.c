/* Recording with perf, where the processor keeps branch records. */
#include "tools/afdo/recorders.h"

#include "support/file.h"
#include "tools/afdo/child.h"
#include "tools/profgen/readers/recording.h"

#include <fcntl.h>
#include <glob.h>
#include <spawn.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

/* A prime, so that sampling does not fall in step with a loop. It gives a few thousand samples a
 * second. */
#define PERIOD "200003"

/* Each counts taken branches, so that every range is equally likely to be sampled. */
static const struct {
  const char *in_cpuinfo, *hardware, *event;
} PROCESSORS[] = {
    {"GenuineIntel", "Intel's LBR", "br_inst_retired.near_taken:uppp"},
    {"AuthenticAMD", "AMD's branch records", "ex_ret_brn_tkn:u"},
    {"CPU implementer", "Arm's BRBE", "br_retired:u"},
};

typedef VEC(char *) Words;

/* Returns COUNT_OF(PROCESSORS) for an unknown one. */
static size_t this_processor(void) {
  InputFile info;
  Error ignored;
  size_t index = 0;
  if (!file_open(&info, "/proc/cpuinfo", &ignored))
    return COUNT_OF(PROCESSORS);
  while (index < COUNT_OF(PROCESSORS) && !str_contains(info.bytes, PROCESSORS[index].in_cpuinfo))
    index++;
  file_close(&info);
  return index;
}

static char **perf_command(Arena *arena, size_t processor, const char *output, char **command) {
  const char *start[] = {"perf", "record", "--quiet", "-e",    PROCESSORS[processor].event,
                         "-c",   PERIOD,   "-j",      "any,u", "--call-graph",
                         "fp",   "-o",     output,    "--"};
  Words words = {0};
  for (size_t i = 0; i < COUNT_OF(start); i++)
    vec_push(arena, &words, arena_printf(arena, "%s", start[i]));
  for (; *command; command++)
    vec_push(arena, &words, *command);
  vec_push(arena, &words, NULL);
  return words.items;
}

static bool kernel_offers_branch_records(void) {
  glob_t found;
  bool offered = false;
  if (glob("/sys/bus/event_source/devices/*/caps/branches", 0, NULL, &found) != 0)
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

/* Only trying tells whether perf is there, knows the event, and is permitted. */
static bool perf_works(size_t processor) {
  Arena arena = {0};
  posix_spawn_file_actions_t quiet;
  posix_spawn_file_actions_init(&quiet);
  for (int descriptor = STDIN_FILENO; descriptor <= STDERR_FILENO; descriptor++)
    posix_spawn_file_actions_addopen(&quiet, descriptor, "/dev/null", O_RDWR, 0);
  char **words = perf_command(&arena, processor, "-", (char *[]){"true", NULL});
  pid_t pid;
  int status;
  bool works = posix_spawnp(&pid, "perf", &quiet, NULL, words, environ) == 0 &&
               waitpid(pid, &status, 0) == pid && status == 0;
  posix_spawn_file_actions_destroy(&quiet);
  arena_free(&arena);
  return works;
}

bool can_record_with_perf(void) {
  return kernel_offers_branch_records() && this_processor() < COUNT_OF(PROCESSORS) &&
         perf_works(this_processor());
}

static bool run_perf(Arena *arena, Recording *recording, const char *output, Profgen *profgen,
                     Error *error) {
  size_t processor = this_processor();
  if (processor == COUNT_OF(PROCESSORS))
    return fail(error, "/proc/cpuinfo: no event for branch records is known for this processor");
  fprintf(stderr, "afdo: recording with perf and %s; contexts need -fno-omit-frame-pointer\n",
          PROCESSORS[processor].hardware);
  Child child;
  if (!child_start(&child, perf_command(arena, processor, output, recording->command),
                   (char *[]){NULL}, error))
    return false;
  while (!child_wait(&child, 1000))
    continue;
  recording->status = child.status;
  return recording_read(profgen, output, error) ||
         fail_within(error, "perf left no usable recording");
}

bool record_with_perf(Recording *recording, Profgen *profgen, Error *error) {
  Arena arena = {0};
  bool done;
  if (recording->perf_data) {
    done = run_perf(&arena, recording, recording->perf_data, profgen, error);
  } else {
    char *folder =
        arena_printf(&arena, "%s/afdo-XXXXXX", getenv("TMPDIR") ? getenv("TMPDIR") : "/tmp");
    done = mkdtemp(folder) || fail_errno(error, folder, "create");
    const char *output = arena_printf(&arena, "%s/perf.data", folder);
    done = done && run_perf(&arena, recording, output, profgen, error);
    unlink(output);
    rmdir(folder);
  }
  arena_free(&arena);
  return done;
}
