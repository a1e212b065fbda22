#include "tools/afdo/optimize/training.h"

#include "tools/afdo/output/console.h"
#include "tools/afdo/produce/generation.h"
#include "tools/afdo/produce/merge.h"
#include "tools/record/software.h"

#include <stdio.h>
#include <sys/prctl.h>

/* The most that `afdo record` allows, since nobody is waiting for these answers. It gives enough
 * samples in under two seconds of CPU time. */
static const double OVERHEAD = 0.1;

/* Following every branch takes about as long as seven runs, and is always enough. */
enum { RUNS_PER_EXACT = 7 };

/* But beyond this CPU time, the samples are few because the time goes elsewhere. */
static const uint64_t MOST_EXACT_NS = 5000000000;

/* Work that would need more runs than this is the wrong work. */
enum { MOST_RUNS = 30 };

typedef struct Training {
  Workshop *workshop;
  time_t since;
  Words *binaries;
  Origins runs;     /* the profiles of those that had samples */
  Profile sum;      /* of them */
  uint64_t cpu_ns;  /* of the last run */
  const char *lack; /* why the last run has no profile; or NULL */
} Training;

static bool note_binaries(Training *training, const Profgen *profgen) {
  bool has_ours = false;
  for (uint32_t i = 0; i < profgen->binaries.all.count; i++) {
    const Binary *binary = profgen->binaries.all.items[i];
    if (!binary_has_probes(binary) || !file_is_newer(binary->path, training->since))
      continue;
    has_ours = true;
    if (!words_have(training->binaries, binary->path))
      words_add(training->workshop->arena, training->binaries, "%s", binary->path);
  }
  return has_ours;
}

/* The recorder keeps the signals and the orphans to itself, as its command then ends. */
static bool take_samples(Recording *recording, Profgen *profgen, bool *has_run, Error *error) {
  sigset_t mask;
  sigprocmask(SIG_SETMASK, NULL, &mask);
  Recorder recorder = {.recording = recording};
  Error ignored; /* only a perf.data file can fail */
  bool has_samples = recorder_take_window(&recorder, profgen, error);
  recorder_end_window(&recorder, has_samples, &ignored);
  recorder_stop(&recorder);
  prctl(PR_SET_CHILD_SUBREAPER, 0);
  sigprocmask(SIG_SETMASK, &mask, NULL);
  *has_run = recorder.has_started;
  return has_samples;
}

static bool add_run(Training *training, const Profile *profile, Error *error) {
  Workshop *workshop = training->workshop;
  Arena *arena = workshop->arena;
  MergePlan plan = {.output = workshop_path(workshop, "sum.afdo"), .write.threads = 1};
  const char *path = workshop_path(workshop, arena_printf(arena, "%u.afdo", training->runs.count));
  vec_push(arena, &training->runs, (Origin){path, 1});
  plan.inputs = training->runs;
  profile_free(&training->sum);
  training->sum = (Profile){0};
  return console_save_profile(profile, path, plan.write, error) && merge_run(&plan, error) &&
         profile_read(&training->sum, plan.output, NULL, error);
}

/* A run without samples is no failure yet: it may be too short to get one. */
static bool record_once(Training *training, bool exact, Error *error) {
  char *command[] = {"/bin/sh", "-c", "--", (char *)training->workshop->request->train, NULL};
  Recording recording = {.command = command,
                         .program = command[0],
                         .sampler = SAMPLER_SOFTWARE,
                         .exact = exact,
                         .expects_gaps = true,
                         .overhead = OVERHEAD};
  Profgen profgen;
  profgen_start(&profgen);
  profgen.adopts_binaries = true;
  Profile profile = {0};
  bool has_run, has_samples = take_samples(&recording, &profgen, &has_run, error);
  training->cpu_ns = profgen.quality.cpu_ns;
  bool is_ours = note_binaries(training, &profgen);
  has_samples = has_samples && is_ours && profgen_make_profile(&profgen, &profile, error) &&
                profile.kind.probes && profile.summary.total_count;
  const char *seen = binaries_list_seen(&profgen.binaries);
  training->lack =
      has_samples ? NULL : arena_printf(training->workshop->arena, "%s", seen ? seen : "no file");
  for (uint32_t i = 0; i < profgen.warnings.count; i++)
    console_warn("%s", profgen.warnings.items[i]);
  if (has_samples)
    profgen_judge(&profgen, &profile); /* its warning of too few samples is ours to act on */
  bool done =
      has_run && workshop_may_go_on(error) &&
      (!recording.status || fail(error, "--train failed with status %d", recording.status)) &&
      (!has_samples || add_run(training, &profile, error));
  profile_free(&profile);
  profgen_free(&profgen);
  return done;
}

/* How many times as many samples are needed. */
static uint64_t shortfall(const Training *training) {
  return training->runs.count ? profile_judge(&training->sum).shortfall : UINT64_MAX;
}

static bool record_enough(Training *training, Error *error) {
  if (!record_once(training, false, error))
    return false;
  if (shortfall(training) > RUNS_PER_EXACT && training->cpu_ns < MOST_EXACT_NS) {
    fputs("afdo: that run is too short to sample, so the next is followed exactly\n", stderr);
    training->runs.count = 0;
    return record_once(training, true, error);
  }
  for (unsigned run = 2; shortfall(training) > 1 && shortfall(training) <= MOST_RUNS / (run - 1);
       run++) {
    fprintf(stderr, "afdo: there are too few samples yet; recording run %u\n", run);
    if (!record_once(training, false, error))
      return false;
  }
  return true;
}

static bool save(const Training *training, Error *error) {
  const char *output = training->workshop->request->output;
  if (!training->runs.count)
    return fail(error,
                "--train spent no time in a program or library that the build has just made; its "
                "samples are in %s. If it runs a stripped or an installed copy, run the one in the "
                "build's folder",
                training->lack);
  if (shortfall(training) > 1)
    console_warn(
        "there are still too few samples for a reliable profile; give --train about %" PRIu64
        " times as much work",
        shortfall(training));
  if (!console_save_profile(&training->sum, output, (WriteOptions){0}, error))
    return false;
  generation_announce(&(Generation){0}, &training->sum, output);
  return true;
}

bool training_run(Workshop *workshop, time_t since, Words *binaries, Error *error) {
  Training training = {.workshop = workshop, .since = since, .binaries = binaries};
  bool done = record_enough(&training, error) && save(&training, error);
  profile_free(&training.sum);
  return done;
}
