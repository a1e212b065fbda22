/* afdo backend: run one back-end job of a distributed ThinLTO build. */
#include "tools/afdo/commands/shared_options.h"
#include "tools/toolchain/thin_backend.h"

typedef struct Request {
  const char *clang;
} Request;

static const Option OPTIONS[] = {
    {"clang", "PROGRAM",
     "the clang that generates the code; by default, that of the bitcode's LLVM version",
     STORES(clang)},
    {0},
};

static int run(Invocation *call) {
  Request request = {0};
  if (!command_parse(call, &request))
    return call->status;
  Error error;
  ThinBackendResult result = thin_backend_run(request.clang, call->operands, console_warn, &error);
  if (result == THIN_BACKEND_NO_JOB)
    return command_refuse(call, "expected clang's arguments for a bitcode file, with %s",
                          THIN_BACKEND_INDEX_FLAG);
  if (result == THIN_BACKEND_ERROR)
    return console_fail(&error);
  return result == THIN_BACKEND_DONE ? EXIT_DONE : EXIT_FAILED;
}

const Command BACKEND_COMMAND = {
    .name = "backend",
    .summary = "run one back-end job of a distributed ThinLTO build",
    .usages = WORDS("[--clang=PROGRAM] CLANG-ARGUMENT..."),
    .description = "Does what `clang -fthinlto-index=INDEX` does, with the plugin. The profile "
                   "that the bitcode names is an input of the job.",
    .example = WORDS("afdo backend -O2 -c -x ir a.o -fthinlto-index=a.o.thinlto.bc -o a.native.o"),
    .options = OPTIONS,
    .syntax = SYNTAX_FOREIGN,
    .run = run,
};
