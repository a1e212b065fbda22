#include "tools/afdo/produce/generation.h"
#include "tools/profgen/readers/recording.h"

#include <getopt.h>

static int convert(const Generation *generation, char **recordings, int count) {
  Profgen profgen;
  profgen_start(&profgen);
  Error error;
  bool done = generation_prepare(generation, &profgen, &error);
  for (int i = 0; done && i < count; i++)
    done = recording_read(&profgen, recordings[i], &error);
  done = done && generation_finish(generation, &profgen, &error);
  profgen_free(&profgen);
  return done ? EXIT_DONE : console_fail(&error);
}

static int parse(const Command *command, int argc, char **argv, Generation *generation) {
  static const struct option OPTIONS[] = {GENERATE_OPTIONS, {0}};
  for (int option; (option = getopt_long(argc, argv, ":o:h", OPTIONS, NULL)) != -1;) {
    int status = generation_option(command, generation, option, argv);
    if (status != GO_ON)
      return status;
  }
  if (!generation->binaries.count)
    return usage_error(command, "name the recorded program with --binary");
  if (!generation->output)
    return usage_error(command, "name the output with -o");
  return optind < argc ? check_format(command, generation->write)
                       : usage_error(command, "name at least one recording, or - to read a pipe");
}

static int run(const Command *command, int argc, char **argv) {
  Generation generation = {0};
  int status = parse(command, argc, argv, &generation);
  if (status == GO_ON)
    status = convert(&generation, argv + optind, argc - optind);
  arena_free(&generation.arena);
  return status;
}

const Command CONVERT_COMMAND = {
    "convert",
    "make a profile from perf's or simpleperf's recordings",
    "Usage: afdo convert --binary B -o PROFILE [OPTION]... RECORDING...\n"
    "\n"
    "Makes one profile from recordings: perf.data files, the output of 'perf script\n"
    "--show-mmap-events', or that of 'simpleperf inject'. - is standard input.\n"
    "\n"
    "  -o, --output PROFILE  the file to write, or - for standard output\n"
    "      --binary B        the recorded program, library or vmlinux; may be "
    "repeated\n" GENERATE_HELP "\n"
    "Example: afdo convert --binary ./server -o server.afdo perf.data\n",
    run,
};
