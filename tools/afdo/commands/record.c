/* afdo record: write the profile of a command, or of a running process. */
#include "tools/afdo/commands/shared_options.h"
#include "tools/afdo/produce/generation.h"

#include <signal.h>
#include <string.h>

enum { MAX_PERIOD_MS = 60000, MAX_THINNING = 1000000, MAX_KEPT = 1000000, MAX_SECONDS = 10000000 };

typedef struct Request {
  Generation generation;
  Recording recording;
  bool has_overhead;
} Request;

static bool set_count(const char *name, uint32_t most, OptionUse use, uint32_t *count,
                      Error *error) {
  uint64_t number;
  if (!str_to_number(str_from(use.text), most, &number) || !number)
    return fail(error, "%s is from 1 to %u, not '%s'", name, most, use.text);
  *count = (uint32_t)number;
  return true;
}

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
  return set_count("--thin", MAX_THINNING, use, field, error);
}

static bool set_pid(OptionUse use, void *field, Error *error) {
  uint64_t pid;
  if (!str_to_number(str_from(use.text), INT32_MAX, &pid) || !pid)
    return fail(error, "--pid is the id of one process, not '%s'", use.text);
  *(pid_t *)field = (pid_t)pid;
  return true;
}

static bool set_seconds(const char *name, double least, OptionUse use, uint64_t *nanoseconds,
                        Error *error) {
  double seconds;
  bool has_unit;
  if (!options_parse_real(use.text, "s", &seconds, &has_unit) || seconds < least ||
      seconds > MAX_SECONDS)
    return fail(error, "%s is from %g to %d seconds, not '%s'", name, least, MAX_SECONDS, use.text);
  *nanoseconds = (uint64_t)(seconds * 1e9);
  return true;
}

static bool set_duration(OptionUse use, void *field, Error *error) {
  return set_seconds("--duration", 0.1, use, field, error);
}

static bool set_every(OptionUse use, void *field, Error *error) {
  return set_seconds("--every", 1, use, field, error);
}

static bool set_keep(OptionUse use, void *field, Error *error) {
  return set_count("--keep", MAX_KEPT, use, field, error);
}

static const Option OPTIONS[] = {
    {"output", "PROFILE",
     "the file to write; with `--pid`, `--duration` or `--every`, %h is the host, %p the process "
     "and %t the time",
     STORES(generation.output), .letter = 'o', .initial = "default.afdo",
     .abbreviations = WORDS("o")},
    {"pid", "PID", "record this running process and its descendants, in place of a command",
     .take = set_pid, .offset = FIELD(pid_t, recording.pid)},
    {"duration", "SECONDS", "stop recording after this long; a command runs on",
     .take = set_duration, .offset = FIELD(uint64_t, recording.duration_ns)},
    {"every", "SECONDS", "start a window this often until stopped, each with a file of its own",
     .take = set_every, .offset = FIELD(uint64_t, recording.every_ns)},
    {"keep", "N", "with `--every`, remove all but the last N files that were written",
     .take = set_keep, .offset = FIELD(uint32_t, generation.keep)},
    {"raw", NULL, "write samples for `afdo convert`, which needs no symbols or probe sections here",
     SETS(generation.raw)},
    {"exact", NULL, "follow every branch; slow, for short runs", SETS(recording.exact),
     .abbreviations = WORDS("e")},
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
    {"1", "a file could not be made, and the command did not fail"},
    {"2", "wrong usage"},
    {"any", "the command's own status if it failed, or 128 plus the signal that ended it"},
    {0},
};

/* Returns what is wrong with these options together, or NULL. */
static const char *find_conflict(const Request *request, int operand_count) {
  const Recording *recording = &request->recording;
  if (recording->thinning && !recording->exact)
    return "--thin needs --exact";
  if (request->has_overhead && (recording->exact || recording->period_us))
    return "--overhead cannot be kept with --exact or --period";
  if (request->generation.keep && !recording->every_ns)
    return "--keep needs --every";
  if (recording->every_ns && recording->duration_ns > recording->every_ns)
    return "--duration cannot be longer than --every";
  if (recording->every_ns && (recording->perf_data || strcmp(request->generation.output, "-") == 0))
    return "--every writes a file for each window, so it cannot have --perf-data or '-o -'";
  if (recording->exact && (recording->pid || recording->every_ns))
    return "--exact would slow a service many times, so it cannot have --pid or --every";
  if (request->generation.raw &&
      (request->generation.binaries.count || request->generation.write.format != FORMAT_EXTBINARY))
    return "with --raw, give --binary and --format to 'afdo convert'";
  if (recording->pid)
    return operand_count ? "name a command or --pid, not both" : NULL;
  return operand_count ? NULL : "name the command to record, after --";
}

static int run(Invocation *call) {
  Request request = {.recording.sampler = SAMPLER_BEST};
  if (!command_parse(call, &request))
    return call->status;
  Recording *recording = &request.recording;
  const char *conflict = find_conflict(&request, call->operand_count);
  if (conflict)
    return command_refuse(call, "%s", conflict);
  recording->duration_ns = recording->duration_ns ? recording->duration_ns : recording->every_ns;
  if (recording->exact || recording->period_us || request.has_overhead || recording->pid ||
      recording->duration_ns || request.generation.raw) {
    if (recording->sampler == SAMPLER_PERF)
      return command_refuse(
          call, "--exact, --period, --overhead, --raw and windows need the software sampler");
    recording->sampler = SAMPLER_SOFTWARE;
  }
  Error error;
  if (!options_check_format(request.generation.write, &error))
    return command_refuse(call, "%s", error.message);
  console_survive(SIGPIPE); /* a recording outlasts the reader of its messages */
  recording->command = call->operands;
  return generation_record(&request.generation, recording);
}

const Command RECORD_COMMAND = {
    .name = "record",
    .summary = "write the profile of a command, or of a running service",
    .usages = WORDS("[-o PROFILE] [OPTION]... -- COMMAND...",
                    "[-o PROFILE] [OPTION]... --pid PID --duration SECONDS"),
    .description =
        "Runs the command, with its threads and child processes, and writes a profile of every "
        "program and library in it that has probes. Exits with the command's status. With `--pid`, "
        "it wakes the sampler in a process that was started by `afdo run`, or linked with `afdo "
        "flags --recordable`, and then lets it sleep again.",
    .example = WORDS("afdo record -o server.afdo -- ./server --requests 100000",
                     "afdo record -o server.afdo --pid \"$(cat server.pid)\" --duration 30"),
    .options = OPTIONS,
    .statuses = STATUSES,
    .syntax = SYNTAX_COMMAND,
    .run = run,
};
