/* afdo check: tell whether a profile fits a build. */
#include "tools/afdo/inspect/check.h"
#include "tools/afdo/commands/shared_options.h"
#include "tools/afdo/inspect/binaries.h"

typedef CheckRequest Request;

static bool set_min_fit(OptionUse use, void *field, Error *error) {
  double *percent = field;
  bool has_unit;
  return (options_parse_real(use.text, "%", percent, &has_unit) && *percent >= 0 &&
          *percent <= 100) ||
         fail(error, "--min-fit is a percentage from 0 to 100, not '%s'", use.text);
}

static const Option OPTIONS[] = {
    BINARY_OPTIONS(binaries, "a program or library of the build, or a folder of them"),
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
  const char *profile = NULL;
  for (int i = 0; i < call->operand_count; i++) {
    const char *operand = call->operands[i];
    if (call->operand_count > 1 && binaries_is_build(operand))
      vec_push(&call->arena, &request.binaries, (BinaryPath){operand, NULL});
    else if (profile)
      return command_refuse(call, "name one profile: neither '%s' nor '%s' is a binary or a folder",
                            profile, operand);
    else
      profile = operand;
  }
  if (!request.binaries.count)
    return command_refuse(call, "name the build: its binaries, or its folder");
  if (!profile)
    return command_refuse(call, "name one profile");
  return check_run(&request, profile);
}

const Command CHECK_COMMAND = {
    .name = "check",
    .summary = "tell whether a profile fits a build",
    .usages = WORDS("[OPTION]... PROFILE BINARY-OR-FOLDER...", "--binary B [OPTION]... PROFILE"),
    .description =
        "Tells what share of a profile's samples fits a build, which functions are stale, renamed "
        "or missing, and whether there are enough samples. Exits with 1 if too few fit. A folder "
        "stands for the programs and libraries in and below it.",
    .example =
        WORDS("afdo check server.afdo build/",
              "afdo check --min-fit 90 server.afdo ./server lib/*.so || echo 'record again'"),
    .options = OPTIONS,
    .statuses = STATUSES,
    .run = run,
};
