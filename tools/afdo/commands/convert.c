/* afdo convert: make a profile from perf's or simpleperf's recordings. */
#include "tools/afdo/commands/shared_options.h"
#include "tools/afdo/produce/generation.h"

typedef Generation Request;

static const Option OPTIONS[] = {
    {"output", "PROFILE", "the file to write, or `-` for standard output", STORES(output),
     .letter = 'o'},
    BINARY_OPTIONS(binaries, "the recorded program, library or vmlinux"),
    FORMAT_OPTIONS(write, ),
    {0},
};

static int run(Invocation *call) {
  Request request = {0};
  if (!command_parse(call, &request))
    return call->status;
  if (!request.binaries.count)
    return command_refuse(call, "name the recorded program with --binary");
  if (!request.output)
    return command_refuse(call, "name the output with -o");
  if (!call->operand_count)
    return command_refuse(call, "name at least one recording, or - to read a pipe");
  Error error;
  if (!options_check_format(request.write, &error))
    return command_refuse(call, "%s", error.message);
  return generation_convert(&request, call->operands);
}

const Command CONVERT_COMMAND = {
    .name = "convert",
    .summary = "make a profile from perf's or simpleperf's recordings",
    .usages = WORDS("--binary B -o PROFILE [OPTION]... RECORDING..."),
    .description = "Makes one profile from recordings: perf.data files, the output of `perf script "
                   "--show-mmap-events`, or that of `simpleperf inject`. `-` is standard input.",
    .example = WORDS("afdo convert --binary ./server -o server.afdo perf.data"),
    .options = OPTIONS,
    .run = run,
};
