/* afdo accuracy: compare a profile's block counts with instrumentation's. */
#include "tools/afdo/accuracy/accuracy.h"
#include "tools/afdo/commands/shared_options.h"

typedef enum Loader { LOADER_AFDO, LOADER_LLVM } Loader;

typedef struct Request {
  Listing listing;
  Annotator annotator;
  Loader loader;
  const char *level;
} Request;

static const Option OPTIONS[] = {
    {"truth", "COUNTS",
     "the .profraw or .profdata file of a build with the plugin's `probes=all` and with "
     "`-fprofile-generate -mllvm -disable-preinline`",
     STORES(annotator.truth)},
    {"loader", NULL, "who infers the counts",
     CHOOSES(loader, [LOADER_AFDO] = "afdo", [LOADER_LLVM] = "llvm"), .initial = "afdo"},
    {NULL, NULL, "the level of the instrumented build (default: the command's, or 2)",
     STORES(level), .letter = 'O', .choices = WORDS("1", "2", "3", "s", "z")},
    LISTING_OPTIONS(listing, "the blocks and functions to list, or `all`", "10"),
    {0},
};

static int run(Invocation *call) {
  Request request = {0};
  if (!command_parse(call, &request))
    return call->status;
  Annotator *annotator = &request.annotator;
  if (!annotator->truth)
    return command_refuse(call, "name the instrumentation profile with --truth");
  if (!call->operand_count)
    return command_refuse(call, "name the sample profile");
  if ((call->operand_count > 1) == (*call->trailing_command != NULL))
    return command_refuse(call, "give either bitcode files, or -- and a compile command");
  annotator->profile = call->operands[0];
  annotator->with_llvm_loader = request.loader == LOADER_LLVM;
  if (request.level)
    annotator->level = arena_printf(&call->arena, "O%s", request.level);
  return accuracy_run(&request.listing, annotator, call->operands + 1, call->trailing_command);
}

const Command ACCURACY_COMMAND = {
    .name = "accuracy",
    .summary = "compare a profile's block counts with instrumentation's",
    .usages = WORDS("--truth COUNTS [OPTION]... PROFILE -- CLANG ARGUMENT...",
                    "--truth COUNTS [OPTION]... PROFILE BITCODE..."),
    .description =
        "Compares the block counts that the optimiser gets from PROFILE with the true ones of the "
        "same run, and lists the worst blocks. The code is that of a compile command, which writes "
        "nothing, or of files from `clang -O2 -c -emit-llvm -Xclang -disable-llvm-passes`.",
    .example =
        WORDS("flags=\"-O2 $(afdo flags --option probes=all clang-22)\"",
              "clang-22 $flags app.c -o app && afdo record -o app.afdo -- ./app",
              "clang-22 $flags -fprofile-generate -mllvm -disable-preinline app.c -o counting",
              "LLVM_PROFILE_FILE=app.profraw ./counting",
              "afdo accuracy --truth app.profraw app.afdo -- clang-22 $flags app.c"),
    .options = OPTIONS,
    .syntax = SYNTAX_THEN_COMMAND,
    .run = run,
};
