#include "tools/afdo/produce/generation.h"

#include "profile/formats/gcov/gcov.h"
#include "support/clock.h"
#include "tools/afdo/output/console.h"
#include "tools/afdo/produce/fleet.h"
#include "tools/afdo/produce/raw_output.h"
#include "tools/afdo/produce/window_files.h"
#include "tools/profgen/readers/recording.h"
#include "tools/record/software.h"
#include "tools/toolchain/process.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>

/* Loads the binaries, and checks that the output can be written, before any long work. */
static bool prepare(const Generation *generation, Profgen *profgen, Error *error) {
  profgen->is_raw = generation->raw;
  profgen->for_gcc = generation->write.format == FORMAT_GCOV;
  for (uint32_t i = 0; i < generation->binaries.count; i++) {
    BinaryPath binary = generation->binaries.items[i];
    if (!profgen_add_binary(profgen, binary.path, binary.debug_path, error))
      return false;
  }
  return console_check_output(generation->output, error);
}

void generation_announce(const Generation *generation, const Profile *profile, const char *output) {
  unsigned needed = profile->kind.gcov_version;
  unsigned written = gcov_version_to_write(profile, generation->write);
  if (generation->write.format == FORMAT_GCOV && needed && needed != written)
    console_warn("the GCC that built the program reads only version %u of its format, and this is "
                 "version %u; pass --gcov-version %u",
                 needed, written, needed);
  if (strcmp(output, "-") != 0)
    fprintf(stderr, "afdo: wrote %s: %s of %" PRIu64 " functions\n", output,
            profile->kind.flow_sensitive ? "a flow-sensitive profile"
            : profile->kind.probes       ? "a context-sensitive profile"
            : generation->write.format == FORMAT_GCOV
                ? "a line-based profile for GCC"
                : "a line-based profile (there are no probes)",
            profile->summary.function_count);
}

static bool finish(const Generation *generation, Profgen *profgen, WrittenFiles *written,
                   Error *error) {
  const char *output = generation->output;
  Profile profile = {0};
  bool made = !profgen->is_raw && profgen_finish(profgen, &profile, error);
  bool done = profgen->is_raw
                  ? raw_output_save_window(profgen, output, error)
                  : made && console_save_profile(&profile, output, generation->write, error);
  for (uint32_t i = 0; i < profgen->warnings.count; i++)
    console_warn("%s", profgen->warnings.items[i]);
  if (made && done)
    generation_announce(generation, &profile, output);
  if (!profgen->is_raw && !made)
    raw_output_blame_stripping(profgen, error);
  written->output = done ? output : NULL;
  written->kept_samples = profgen->is_raw ? NULL : raw_output_keep_stripped(profgen, output, made);
  profile_free(&profile);
  return done;
}

int generation_convert(const Generation *generation, char **recordings) {
  Error error;
  if (fleet_is_asked_for(generation, recordings))
    return fleet_convert(generation, recordings, &error) ? EXIT_DONE : console_fail(&error);
  Profgen profgen;
  profgen_start(&profgen);
  bool done = prepare(generation, &profgen, &error);
  for (int i = 0; done && recordings[i]; i++)
    done = recording_read(&profgen, recordings[i], &error);
  done = done && finish(generation, &profgen, &(WrittenFiles){0}, &error);
  profgen_free(&profgen);
  return done ? EXIT_DONE : console_fail(&error);
}

static void print_cost(const Recording *recording, Quality quality) {
  uint64_t added_ns =
      recording->added_ns + clock_ns(CLOCK_PROCESS_CPUTIME_ID) - recording->own_start_ns;
  fprintf(stderr,
          "afdo: followed %.1f million branches in %.1f s of CPU time, and added about %.1f%% to "
          "that\n",
          (double)quality.branches / 1e6, (double)quality.cpu_ns / 1e9,
          100 * (double)added_ns / (double)quality.cpu_ns);
}

/* Returns whether the profile was written. `has_failed` is set if anything else went wrong. */
static bool record_window(const Generation *generation, Recorder *recorder, WindowFiles *files,
                          bool with_perf, bool *has_failed) {
  Recording *recording = recorder->recording;
  Profgen profgen;
  profgen_start(&profgen);
  profgen.adopts_binaries = !generation->binaries.count;
  recording->own_start_ns = clock_ns(CLOCK_PROCESS_CPUTIME_ID);
  Error error, copy_error;
  bool is_ready = prepare(generation, &profgen, &error) &&
                  (recording->pid || profgen_check_program(&profgen, recording->program, &error));
  bool has_samples = is_ready && (with_perf ? record_with_perf(recording, &profgen, &error)
                                            : recorder_take_window(recorder, &profgen, &error));
  WrittenFiles written = {0};
  bool done = has_samples && finish(generation, &profgen, &written, &error);
  window_files_note_written(files, written);
  if (done && profgen.quality.cpu_ns)
    print_cost(recording, profgen.quality);
  bool is_empty = !has_samples || (profgen.is_empty && !written.kept_samples);
  if (!done && is_ready && is_empty && recording->every_ns && recorder->has_started)
    console_warn("no file for this window: %s", error.message);
  else if (!done)
    *has_failed = console_fail(&error);
  if (is_ready && !with_perf && !recorder_end_window(recorder, has_samples, &copy_error))
    *has_failed = console_fail(&copy_error);
  profgen_free(&profgen);
  return done;
}

int generation_record(const Generation *generation, Recording *recording) {
  Arena arena = {0};
  Error error;
  recording->program = recording->pid ? NULL : process_find_program(&arena, recording->command[0]);
  if (!recording->pid && !recording->program) {
    arena_free(&arena);
    error_set(&error, "%s: there is no such program to run", recording->command[0]);
    return console_fail(&error);
  }
  bool with_perf = recording->sampler == SAMPLER_PERF ||
                   (recording->sampler == SAMPLER_BEST && !software_check(recording, &error) &&
                    record_can_use_perf());
  Recorder recorder = {.recording = recording};
  WindowFiles files = {
      .pattern = generation->output, .recording = recording, .keep = generation->keep};
  bool has_written = false, has_failed = false;
  do {
    Generation window = *generation;
    window.output = window_files_name(&files);
    has_written |= record_window(&window, &recorder, &files, with_perf, &has_failed);
  } while (recorder_await_next(&recorder));
  recorder_stop(&recorder);
  window_files_free(&files);
  arena_free(&arena);
  /* A command's own failure says more than ours. */
  return (has_written && !has_failed) || recording->status ? recording->status : EXIT_FAILED;
}
