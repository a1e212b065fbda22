/* afdo run: become a command, with a sampler that sleeps. */
#include "tools/afdo/commands/command.h"
#include "tools/record/preload.h"
#include "tools/record/program.h"
#include "tools/toolchain/process.h"

#include <errno.h>
#include <signal.h>
#include <unistd.h>

enum { EXIT_CANNOT_RUN = 126, EXIT_NOT_FOUND = 127 };

static const ExitStatus STATUSES[] = {
    {"2", "wrong usage"},
    {"126", "the command could not be started"},
    {"127", "the command was not found"},
    {"any", "the command's own status"},
    {0},
};

/* A service that cannot be recorded must still start. */
static int run(Invocation *call) {
  if (!command_parse(call, NULL))
    return call->status;
  if (!call->operand_count)
    return command_refuse(call, "name the command to run, after --");
  console_survive(SIGPIPE);
  Error error;
  const char *program = process_find_program(&call->arena, call->operands[0]);
  if (program && !program_check_sampler(program, &error))
    console_warn("%s", error.message);
  if (!preload_for_good(&error) && !(program && program_has_sampler(program)))
    console_warn("the command starts without the sampler: %s", error.message);
  execvp(call->operands[0], call->operands);
  int status = errno == ENOENT ? EXIT_NOT_FOUND : EXIT_CANNOT_RUN;
  fail_errno(&error, call->operands[0], "run");
  console_fail(&error);
  return status;
}

const Command RUN_COMMAND = {
    .name = "run",
    .summary = "start a service so that it can be recorded later",
    .usages = WORDS("-- COMMAND..."),
    .description =
        "Becomes the command, keeping its process id, with the sampler loaded and asleep. "
        "No afdo process stays beside it. `afdo record --pid` then takes profiles of it.",
    .example = WORDS("afdo run -- redis-server /etc/redis.conf"),
    .options = (const Option[]){{0}},
    .statuses = STATUSES,
    .syntax = SYNTAX_COMMAND,
    .run = run,
};
