/* afdo check: tell whether a profile fits a build. */
#include "tools/afdo/inspect/check.h"
#include "tools/afdo/commands/shared_options.h"

typedef CheckRequest Request;

static bool set_min_fit(OptionUse use, void *field, Error *error) {
  double *percent = field;
  bool has_unit;
  return (options_parse_real(use.text, "%", percent, &has_unit) && *percent >= 0 &&
          *percent <= 100) ||
         fail(error, "--min-fit is a percentage from 0 to 100, not '%s'", use.text);
}

static const Option OPTIONS[] = {
    BINARY_OPTIONS(binaries, "a program or library of the build"),
    {"min-fit", "P", "the percentage that must fit", .take = set_min_fit,
     .offset = FIELD(double, min_fit), .initial = "80"},
    {"enough-samples", NULL, "also exit with 1 if there are too few samples", SETS(needs_enough)},
    LISTING_OPTIONS(listing, "the functions to list of each kind, or `all`", "10"),
    {0},
};

static const ExitStatus STATUSES[] = {
    {"0", "the profile fits"},
    {"1", "less than `--min-fit` fits, `--enough-samples` finds too few, or an input is bad"},
    {"2", "wrong usage"},
    {0},
};

static int run(Invocation *call) {
  Request request = {0};
  if (!command_parse(call, &request))
    return call->status;
  if (!request.binaries.count)
    return command_refuse(call, "name the build with --binary");
  if (call->operand_count != 1)
    return command_refuse(call, "name one profile");
  return check_run(&request, call->operands[0]);
}

const Command CHECK_COMMAND = {
    .name = "check",
    .summary = "tell whether a profile fits a build",
    .usages = WORDS("--binary B [OPTION]... PROFILE"),
    .description =
        "Tells what share of a profile's samples fits a build, which functions are stale, renamed "
        "or missing, and whether there are enough samples. Exits with 1 if too few fit.",
    .example =
        WORDS("afdo check --binary ./server --min-fit 90 server.afdo || echo 'record again'"),
    .options = OPTIONS,
    .statuses = STATUSES,
    .run = run,
};
