/* Recording with perf, where the processor keeps branch records. */
#include "tools/record/record.h"

#include "support/file.h"
#include "tools/profgen/readers/recording.h"
#include "tools/record/child.h"
#include "tools/toolchain/process.h"

#include <fcntl.h>
#include <glob.h>
#include <stdio.h>
#include <stdlib.h>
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

static Words perf_command(Arena *arena, size_t processor, const char *output, char **command) {
  const char *start[] = {"perf", "record", "--quiet", "-e",    PROCESSORS[processor].event,
                         "-c",   PERIOD,   "-j",      "any,u", "--call-graph",
                         "fp",   "-o",     output,    "--"};
  Words words = {0};
  for (size_t i = 0; i < COUNT_OF(start); i++)
    vec_push(arena, &words, start[i]);
  for (; *command; command++)
    vec_push(arena, &words, *command);
  return words;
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
  Words words = perf_command(&arena, processor, "-", (char *[]){"true", NULL});
  int status, quiet = open("/dev/null", O_RDWR | O_CLOEXEC);
  Error ignored;
  bool works = process_run(&words, (Streams){quiet, quiet, quiet}, &status, &ignored) && !status;
  close(quiet);
  arena_free(&arena);
  return works;
}

bool record_can_use_perf(void) {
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
  Words words = perf_command(arena, processor, output, recording->command);
  vec_push(arena, &words, NULL);
  Child child;
  if (!child_start(&child, (char **)words.items, (char *[]){NULL}, error))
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
    char *folder = file_temporary_pattern(&arena);
    done = mkdtemp(folder) || fail_errno(error, folder, "create");
    const char *output = arena_printf(&arena, "%s/perf.data", folder);
    done = done && run_perf(&arena, recording, output, profgen, error);
    unlink(output);
    rmdir(folder);
  }
  arena_free(&arena);
  return done;
}
