/* afdo compare: time commands against each other. */
#include "tools/afdo/commands/shared_options.h"
#include "tools/afdo/inspect/speed.h"

#include <math.h>
#include <sched.h>

enum { MAX_ROUNDS = 1000000 };

typedef struct Request {
  SpeedRequest speed;
  bool has_time_limit, has_precision;
} Request;

static bool set_mode(OptionUse use, void *field, Error *error) {
  (void)error;
  Request *request = field;
  request->speed.plan.mode = use.choice;
  request->speed.has_mode = !use.is_default;
  return true;
}

static bool set_rounds(OptionUse use, void *field, Error *error) {
  const char *name = use.choice ? "rounds" : "warm-up";
  uint64_t count;
  if (!str_to_number(str_from(use.text), MAX_ROUNDS, &count) || count < use.choice)
    return fail(error, "--%s is from %u to %d, not '%s'", name, use.choice, MAX_ROUNDS, use.text);
  *(uint32_t *)field = (uint32_t)count;
  return true;
}

static bool set_precision(OptionUse use, void *field, Error *error) {
  Request *request = field;
  double percent;
  bool has_unit;
  if (!options_parse_real(use.text, "%", &percent, &has_unit) || percent <= 0)
    return fail(error, "--precision is a percentage above 0, not '%s'", use.text);
  request->speed.plan.precision = percent / 100;
  request->has_precision = !use.is_default;
  return true;
}

static bool set_time_limit(OptionUse use, void *field, Error *error) {
  Request *request = field;
  request->has_time_limit = !use.is_default;
  return option_set_time_limit(use, &request->speed.plan.time_limit, error);
}

static bool set_min_speedup(OptionUse use, void *field, Error *error) {
  double *ratio = field;
  bool is_percentage, is_number = options_parse_real(use.text, "%", ratio, &is_percentage);
  *ratio = is_percentage ? 1 + *ratio / 100 : *ratio;
  return (is_number && *ratio > 0) ||
         fail(error, "--min-speedup is a ratio such as 1.05, or a gain such as 5%%, not '%s'",
              use.text);
}

static bool set_core(OptionUse use, void *field, Error *error) {
  uint64_t core;
  if (!str_to_number(str_from(use.text), CPU_SETSIZE - 1, &core))
    return fail(error, "--core is from 0 to %d, not '%s'", CPU_SETSIZE - 1, use.text);
  *(int *)field = (int)core;
  return true;
}

static const Option OPTIONS[] = {
    {"mode", NULL,
     "all at once on one core, by CPU time; or in turns, by the wall clock, for commands with "
     "threads or waits",
     .take = set_mode, .choices = WORDS([COMPARE_TOGETHER] = "together", [COMPARE_TURNS] = "turns"),
     .initial = "together"},
    {"precision", "P", "stop when every speed-up is known to within this percentage",
     .take = set_precision, .initial = "1"},
    {"time-limit", "SECONDS", "start no round after this time", .take = set_time_limit,
     .initial = "60"},
    {"rounds", "N", "run this many rounds, unless a `--time-limit` is given too",
     .take = set_rounds, .offset = FIELD(uint32_t, speed.plan.rounds), .constant = 1},
    {"warm-up", "N", "untimed runs of each command, one at a time", .take = set_rounds,
     .offset = FIELD(uint32_t, speed.plan.warm_ups), .initial = "1"},
    {"same-output", NULL, "fail unless every run prints the same on standard output",
     SETS(speed.plan.needs_same_output)},
    {"min-speedup", "RATIO", "exit with 1 if a speed-up is below this, such as `1.05` or `5%`",
     .take = set_min_speedup, .offset = FIELD(double, speed.min_speedup)},
    {"prepare", "COMMAND", "run this before each run, untimed", STORES(speed.plan.preparation)},
    {"client", "COMMAND",
     "load for commands that are servers; each gets SIGTERM when its client has ended",
     STORES(speed.plan.client)},
    {"core", "N", "the core that the commands share; by default, the one that afdo starts on",
     .take = set_core, .offset = FIELD(int, speed.plan.core)},
    {"json", NULL, "print JSON", SETS(speed.as_json)},
    {"quiet", NULL, "show no progress", SETS(speed.is_quiet), .letter = 'q'},
    {0},
};

static const ExitStatus STATUSES[] = {
    {"0", "the commands were compared"},
    {"1", "a command failed, outputs differ, or a speed-up is below `--min-speedup`"},
    {"2", "wrong usage"},
    {0},
};

static int run(Invocation *call) {
  Request request = {.speed.plan.core = ANY_CORE};
  if (!command_parse(call, &request))
    return call->status;
  ComparePlan *plan = &request.speed.plan;
  if (call->operand_count < 2)
    return command_refuse(call, "name two or more commands, each in quotes");
  if (plan->rounds && request.has_precision)
    return command_refuse(call, "give --rounds or --precision, not both");
  if (plan->mode == COMPARE_TURNS && plan->core != ANY_CORE)
    return command_refuse(call, "--core needs --mode together");
  if (plan->rounds && !request.has_time_limit)
    plan->time_limit = INFINITY;
  plan->commands = call->operands;
  plan->command_count = (uint32_t)call->operand_count;
  return speed_compare(&call->arena, &request.speed);
}

const Command COMPARE_COMMAND = {
    .name = "compare",
    .summary = "tell how much faster one command is than another",
    .usages = WORDS("[OPTION]... BASELINE COMMAND..."),
    .description =
        "Times shell commands, and prints the speed-up of each over the first, with a 95% "
        "interval. They run at the same time, so they must not write the same files. In each, and "
        "in `--prepare` and `--client`, `$1` is the command's number, from 1.",
    .example = WORDS("afdo compare --same-output './app-plain input' './app-fast input'"),
    .options = OPTIONS,
    .statuses = STATUSES,
    .run = run,
};
