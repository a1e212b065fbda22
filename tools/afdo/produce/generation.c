#include "tools/afdo/produce/generation.h"

#include "tools/afdo/output/console.h"
#include "tools/afdo/produce/fleet.h"
#include "tools/afdo/produce/raw_output.h"
#include "tools/profgen/readers/recording.h"
#include "tools/toolchain/process.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>
#include <time.h>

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
  if (strcmp(output, "-") != 0)
    fprintf(stderr, "afdo: wrote %s: %s of %" PRIu64 " functions\n", output,
            profile->kind.flow_sensitive ? "a flow-sensitive profile"
            : profile->kind.probes       ? "a context-sensitive profile"
            : generation->write.format == FORMAT_GCOV
                ? "a line-based profile for GCC"
                : "a line-based profile (there are no probes)",
            profile->summary.function_count);
}

static bool finish(const Generation *generation, Profgen *profgen, const char *output,
                   Error *error) {
  Profile profile = {0};
  bool made = !profgen->is_raw && profgen_finish(profgen, &profile, error);
  bool done = profgen->is_raw
                  ? raw_output_save_window(profgen, output, error)
                  : made && console_save_profile(&profile, output, generation->write, error);
  for (uint32_t i = 0; i < profgen->warnings.count; i++)
    console_warn("%s", profgen->warnings.items[i]);
  if (made && done)
    generation_announce(generation, &profile, output);
  if (!profgen->is_raw)
    raw_output_keep_stripped(profgen, output, made);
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
  done = done && finish(generation, &profgen, generation->output, &error);
  profgen_free(&profgen);
  return done ? EXIT_DONE : console_fail(&error);
}

static void print_cost(const Recording *recording, Quality quality) {
  double added = (double)recording->added_ns / 1e9, seconds = (double)quality.cpu_ns / 1e9;
  fprintf(stderr,
          "afdo: followed %.1f million branches in %.1f s of CPU time, and added about %.1f%% to "
          "that\n",
          (double)quality.branches / 1e6, seconds,
          100 * (added + (double)clock() / CLOCKS_PER_SEC) / seconds);
}

int generation_record(const Generation *generation, Recording *recording) {
  Arena arena = {0};
  Profgen profgen;
  profgen_start(&profgen);
  profgen.adopts_binaries = !generation->binaries.count;
  Error error;
  recording->program = process_find_program(&arena, recording->command[0]);
  bool with_perf = recording->sampler == SAMPLER_PERF ||
                   (recording->sampler == SAMPLER_BEST && recording->program &&
                    !record_check_software(recording, &error) && record_can_use_perf());
  bool done = (recording->program ||
               fail(&error, "%s: there is no such program to run", recording->command[0])) &&
              prepare(generation, &profgen, &error) &&
              profgen_check_program(&profgen, recording->program, &error) &&
              (with_perf ? record_with_perf : record_in_software)(recording, &profgen, &error) &&
              finish(generation, &profgen, generation->output, &error);
  if (done && profgen.quality.cpu_ns)
    print_cost(recording, profgen.quality);
  profgen_free(&profgen);
  arena_free(&arena);
  if (!done)
    console_fail(&error);
  /* A command's own failure says more than ours. */
  return done || recording->status ? recording->status : EXIT_FAILED;
}
