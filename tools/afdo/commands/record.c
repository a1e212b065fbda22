#include "tools/record/record.h"
#include "tools/afdo/produce/generation.h"
#include "tools/toolchain/process.h"

#include <getopt.h>
#include <string.h>

enum { DEFAULT_PERIOD_MS = 20, MAX_PERIOD_MS = 60000 };

typedef enum Way { WAY_BEST, WAY_SOFTWARE, WAY_PERF } Way;

typedef struct Arguments {
  Generation generation;
  Recording recording;
  Way way;
  bool has_period;
} Arguments;

static int parse_option(const Command *command, Arguments *arguments, int option, char **argv) {
  uint64_t period;
  if (option == 'x') {
    arguments->recording.exact = true;
  } else if (option == 'p') {
    arguments->recording.perf_data = optarg;
  } else if (option == 's') {
    if (strcmp(optarg, "software") != 0 && strcmp(optarg, "perf") != 0)
      return usage_error(command, "--sampler is software or perf, not '%s'", optarg);
    arguments->way = strcmp(optarg, "perf") == 0 ? WAY_PERF : WAY_SOFTWARE;
  } else if (option == 't') {
    if (!str_to_number(str_from(optarg), MAX_PERIOD_MS, &period) || !period)
      return usage_error(command, "--period is from 1 to %d milliseconds, not '%s'", MAX_PERIOD_MS,
                         optarg);
    arguments->recording.period_us = (uint32_t)period * 1000;
    arguments->has_period = true;
  } else {
    return generation_option(command, &arguments->generation, option, argv);
  }
  return GO_ON;
}

static int parse(const Command *command, int argc, char **argv, Arguments *arguments) {
  static const struct option OPTIONS[] = {
      GENERATE_OPTIONS,
      {"exact", no_argument, NULL, 'x'},
      {"perf-data", required_argument, NULL, 'p'},
      {"sampler", required_argument, NULL, 's'},
      {"period", required_argument, NULL, 't'},
      {0},
  };
  for (int option; (option = getopt_long(argc, argv, "+:o:h", OPTIONS, NULL)) != -1;) {
    int status = parse_option(command, arguments, option, argv);
    if (status != GO_ON)
      return status;
  }
  if (arguments->recording.exact || arguments->has_period) {
    if (arguments->way == WAY_PERF)
      return usage_error(command, "--exact and --period need the software sampler");
    arguments->way = WAY_SOFTWARE;
  }
  arguments->recording.command = argv + optind;
  return optind < argc ? check_format(command, arguments->generation.write)
                       : usage_error(command, "name the command to record, after --");
}

static int record(Arguments *arguments) {
  Recording *recording = &arguments->recording;
  Profgen profgen;
  profgen_start(&profgen);
  profgen.adopts_binaries = !arguments->generation.binaries.count;
  Error error;
  recording->program = process_find_program(&arguments->generation.arena, recording->command[0]);
  bool with_perf =
      arguments->way == WAY_PERF || (arguments->way == WAY_BEST && record_can_use_perf());
  bool done = (recording->program ||
               fail(&error, "%s: there is no such program to run", recording->command[0])) &&
              generation_prepare(&arguments->generation, &profgen, &error) &&
              profgen_check_program(&profgen, recording->program, &error) &&
              (with_perf ? record_with_perf : record_in_software)(recording, &profgen, &error) &&
              generation_finish(&arguments->generation, &profgen, &error);
  profgen_free(&profgen);
  if (!done)
    console_fail(&error);
  /* A command's own failure says more than ours. */
  return done || recording->status ? recording->status : EXIT_FAILED;
}

static int run(const Command *command, int argc, char **argv) {
  Arguments arguments = {.generation = {.output = "default.afdo"},
                         .recording = {.period_us = DEFAULT_PERIOD_MS * 1000}};
  int status = parse(command, argc, argv, &arguments);
  if (status == GO_ON)
    status = record(&arguments);
  arena_free(&arguments.generation.arena);
  return status;
}

const Command RECORD_COMMAND = {
    "record",
    "run a command and write its profile",
    "Usage: afdo record [-o PROFILE] [OPTION]... -- COMMAND...\n"
    "\n"
    "Runs the command, with its threads and child processes, and writes a profile of\n"
    "every program and library in it that has probes. Exits with the command's status.\n"
    "\n"
    "  -o, --output PROFILE  the file to write; default.afdo if not given\n"
    "      --exact           follow every branch; slow, for short runs\n"
    "      --period MS       the CPU time between samples; 20 by default\n"
    "      --perf-data FILE  also write the samples as a perf.data file\n"
    "      --sampler S       software or perf; by default perf, where the processor has\n"
    "                        branch records\n"
    "      --binary B        profile only this program or library; may be repeated\n" GENERATE_HELP
    "\n"
    "Example: afdo record -o server.afdo -- ./server --requests 100000\n",
    run,
};
