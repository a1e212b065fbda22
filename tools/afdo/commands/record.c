/* afdo record: run a command and write its profile. */
#include "tools/afdo/commands/shared_options.h"
#include "tools/afdo/produce/generation.h"

enum { MAX_PERIOD_MS = 60000, MAX_THINNING = 1000000 };

typedef struct Request {
  Generation generation;
  Recording recording;
  bool has_overhead;
} Request;

static bool set_period(OptionUse use, void *field, Error *error) {
  uint64_t period;
  if (!str_to_number(str_from(use.text), MAX_PERIOD_MS, &period) || !period)
    return fail(error, "--period is from 1 to %d milliseconds, not '%s'", MAX_PERIOD_MS, use.text);
  *(uint32_t *)field = (uint32_t)period * 1000;
  return true;
}

static bool set_overhead(OptionUse use, void *field, Error *error) {
  Request *request = field;
  double percent;
  bool has_unit;
  if (!options_parse_real(use.text, "%", &percent, &has_unit) || percent < 0.01 || percent > 10)
    return fail(error, "--overhead is from 0.01 to 10 percent, not '%s'", use.text);
  request->recording.overhead = percent / 100;
  request->has_overhead = !use.is_default;
  return true;
}

static bool set_thinning(OptionUse use, void *field, Error *error) {
  uint64_t thinning;
  if (!str_to_number(str_from(use.text), MAX_THINNING, &thinning) || !thinning)
    return fail(error, "--thin is from 1 to %d, not '%s'", MAX_THINNING, use.text);
  *(uint32_t *)field = (uint32_t)thinning;
  return true;
}

static const Option OPTIONS[] = {
    {"output", "PROFILE", "the file to write", STORES(generation.output), .letter = 'o',
     .initial = "default.afdo"},
    {"raw", NULL, "write samples for `afdo convert`, which needs no symbols or probe sections here",
     SETS(generation.raw)},
    {"exact", NULL, "follow every branch; slow, for short runs", SETS(recording.exact)},
    {"thin", "N", "with `--exact`, keep one sample in N, which samples by branches instead of time",
     .take = set_thinning, .offset = FIELD(uint32_t, recording.thinning)},
    {"overhead", "PERCENT", "how much recording may add to the program's CPU time",
     .take = set_overhead, .initial = "2"},
    {"period", "MS", "take a sample in each MS of a thread's user time, whatever that costs",
     .take = set_period, .offset = FIELD(uint32_t, recording.period_us)},
    {"perf-data", "FILE", "also write the samples as a perf.data file",
     STORES(recording.perf_data)},
    {"sampler", NULL,
     "what takes the samples; by default the software sampler, wherever it can run",
     CHOOSES(recording.sampler, [SAMPLER_SOFTWARE] = "software", [SAMPLER_PERF] = "perf")},
    BINARY_OPTIONS(generation.binaries, "profile only this program or library"),
    FORMAT_OPTIONS(generation.write, ),
    {0},
};

static const ExitStatus STATUSES[] = {
    {"0", "the command succeeded, and the profile is written"},
    {"1", "no profile could be made, and the command did not fail"},
    {"2", "wrong usage"},
    {"any", "the command's own status if it failed, or 128 plus the signal that ended it"},
    {0},
};

static int run(Invocation *call) {
  Request request = {.recording.sampler = SAMPLER_BEST};
  if (!command_parse(call, &request))
    return call->status;
  Recording *recording = &request.recording;
  if (recording->thinning && !recording->exact)
    return command_refuse(call, "--thin needs --exact");
  if (request.has_overhead && (recording->exact || recording->period_us))
    return command_refuse(call, "--overhead cannot be kept with --exact or --period");
  if (recording->exact || recording->period_us || request.has_overhead) {
    if (recording->sampler == SAMPLER_PERF)
      return command_refuse(call, "--exact, --period and --overhead need the software sampler");
    recording->sampler = SAMPLER_SOFTWARE;
  }
  if (request.generation.raw) {
    if (recording->sampler == SAMPLER_PERF)
      return command_refuse(call, "--raw needs the software sampler");
    if (request.generation.binaries.count || request.generation.write.format != FORMAT_EXTBINARY)
      return command_refuse(call, "with --raw, give --binary and --format to 'afdo convert'");
    recording->sampler = SAMPLER_SOFTWARE;
  }
  if (!call->operand_count)
    return command_refuse(call, "name the command to record, after --");
  Error error;
  if (!options_check_format(request.generation.write, &error))
    return command_refuse(call, "%s", error.message);
  recording->command = call->operands;
  return generation_record(&request.generation, recording);
}

const Command RECORD_COMMAND = {
    .name = "record",
    .summary = "run a command and write its profile",
    .usages = WORDS("[-o PROFILE] [OPTION]... -- COMMAND..."),
    .description =
        "Runs the command, with its threads and child processes, and writes a profile of every "
        "program and library in it that has probes. Exits with the command's status.",
    .example = WORDS("afdo record -o server.afdo -- ./server --requests 100000"),
    .options = OPTIONS,
    .statuses = STATUSES,
    .syntax = SYNTAX_COMMAND,
    .run = run,
};
