/* afdo optimize: build, record, build again and measure. */
#include "tools/afdo/optimize/optimize.h"
#include "tools/afdo/commands/shared_options.h"
#include "tools/wrapper/wrapper.h"

#include <string.h>

typedef OptimizeRequest Request;

static const Option OPTIONS[] = {
    {"build", "COMMAND", "builds the project, with optimisation; it is run two or three times",
     STORES(build)},
    {"train", "COMMAND", "does typical work; it is run until there are enough samples",
     STORES(train)},
    {"test", "COMMAND", "is timed with a plain build and with the optimised one", STORES(test)},
    {"output", "PROFILE", "the profile to write", STORES(output), .letter = 'o',
     .initial = DEFAULT_PROFILE},
    {"clean", "COMMAND",
     "is run before each build, for one that would not compile everything again", STORES(clean)},
    {"no-lto", NULL, "do not add ThinLTO to a build of C or C++ that has no LTO", CLEARS(adds_lto)},
    {"time-limit", "SECONDS", "start no round of `--test` after this time",
     .take = option_set_time_limit, .offset = FIELD(double, time_limit), .initial = "60"},
    {0},
};

static const ExitStatus STATUSES[] = {
    {"0", "the project is built with its new profile, whatever the gain"},
    {"1", "a command failed, or the build did not apply the profile"},
    {"2", "wrong usage"},
    {0},
};

static int run(Invocation *call) {
  Request request = {.adds_lto = true};
  if (!command_parse(call, &request))
    return call->status;
  if (call->operand_count)
    return command_refuse(call, "'%s' belongs to no option; put each command in quotes",
                          call->operands[0]);
  if (!request.build || !*request.build || !request.train || !*request.train)
    return command_refuse(call, "give a command to each of --build and --train");
  if (strcmp(request.output, "-") == 0)
    return command_refuse(call, "the build reads the profile, so -o must name a file");
  return optimize_run(&call->arena, &request);
}

const Command OPTIMIZE_COMMAND = {
    .name = "optimize",
    .summary = "make a project faster: build it, record it, and build it with the profile",
    .usages = WORDS("--build COMMAND --train COMMAND [--test COMMAND] [OPTION]..."),
    .description =
        "Builds the project for recording, records typical work, and builds it again with the "
        "profile. Each COMMAND is for the shell. Compiler wrappers add the flags, so the build "
        "needs no edit and no cleaning, and nothing is deleted. clang stands in for GCC. With "
        "`--test`, it also makes a plain build, and prints the gain over that with a 95% interval.",
    .example = WORDS("afdo optimize --build 'make -j2' --train './app input' --test './app other'"),
    .options = OPTIONS,
    .statuses = STATUSES,
    .run = run,
};
