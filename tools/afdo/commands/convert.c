/* afdo convert: make a profile from raw samples, or perf's or simpleperf's recordings. */
#include "tools/afdo/commands/shared_options.h"
#include "tools/afdo/produce/generation.h"

typedef Generation Request;

static bool add_folder(OptionUse use, void *field, Error *error) {
  (void)error;
  Request *request = field;
  vec_push(use.arena, &request->folders, use.text);
  return true;
}

static const Option OPTIONS[] = {
    {"output", "PROFILE", "the file to write, or `-` for standard output", STORES(output),
     .letter = 'o'},
    BINARY_OPTIONS(binaries, "the recorded program, library or vmlinux"),
    {"search", "FOLDER",
     "find the binaries and debug files of raw samples in and below this folder, by build id; may "
     "be repeated",
     .take = add_folder},
    {"raw", NULL, "add raw files up into one, which needs no binaries", SETS(raw)},
    FORMAT_OPTIONS(write, ),
    {0},
};

static int run(Invocation *call) {
  Request request = {0};
  if (!command_parse(call, &request))
    return call->status;
  bool has_binaries = request.binaries.count || request.folders.count;
  if (request.raw && (has_binaries || request.write.format != FORMAT_EXTBINARY))
    return command_refuse(call,
                          "--raw makes no profile, so it takes no --binary, --search or --format");
  if (!request.raw && !has_binaries)
    return command_refuse(call,
                          "name the recorded program with --binary, or its folder with --search");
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
    .summary = "make a profile from raw samples, or from perf's recordings",
    .usages = WORDS("--binary B -o PROFILE [OPTION]... RECORDING...",
                    "--search FOLDER -o PROFILE [OPTION]... RAW...", "--raw -o FILE RAW..."),
    .description = "Makes one profile from recordings: perf.data files, the output of `perf script "
                   "--show-mmap-events`, or that of `simpleperf inject`. `-` is standard input. "
                   "Or it takes files of `afdo record --raw`, and folders of them, from any number "
                   "of hosts and releases.",
    .example = WORDS("afdo convert --binary ./server -o server.afdo perf.data",
                     "afdo convert --search releases/ -o server.afdo windows/"),
    .options = OPTIONS,
    .run = run,
};
