/* afdo layout: order a binary's functions and blocks for its next link. */
#include "tools/afdo/produce/layout.h"
#include "tools/afdo/commands/shared_options.h"

#include <string.h>

typedef LayoutRequest Request;

static bool set_binary(OptionUse use, void *field, Error *error) {
  if (*(const char **)field)
    return fail(error, "a layout is of one binary");
  return option_store(use, field, error);
}

static bool add_recording(OptionUse use, void *field, Error *error) {
  (void)error;
  RecordingPaths *paths = field;
  vec_push(use.arena, paths, use.text);
  return true;
}

static const Option OPTIONS[] = {
    {"binary", "B", "the recorded program or library", .take = set_binary,
     .offset = FIELD(const char *, binary.path)},
    {"debug-file", "F", "its separate debug file", STORES(binary.debug_path)},
    {"output", "FILE",
     "write the order of blocks in a form that outlasts edits, for `afdo flags --layout`; B needs "
     "`afdo flags --block-map`",
     .letter = 'o', STORES(layout)},
    {"order", "FILE",
     "write the order of functions: the hot ones by their calls, then the others that ran, by "
     "their first run",
     STORES(order), .abbreviations = WORDS("o")},
    {"linker", NULL, "whose format the order has",
     CHOOSES(linker, [LINKER_LLD] = "lld", [LINKER_GOLD] = "gold", [LINKER_BFD] = "bfd"),
     .initial = "lld"},
    {"startup", "RECORDING",
     "a recording that only says what ran first, such as one of `afdo record --exact`",
     .take = add_recording, .offset = FIELD(RecordingPaths, startup)},
    {"clusters", "FILE", "write the order of blocks in LLVM's form, which fits only the same code",
     STORES(clusters)},
    JSON_OPTION(as_json),
    {0},
};

static bool is_one_file(const char *first, const char *second) {
  return first && second && strcmp(first, second) == 0;
}

static int run(Invocation *call) {
  Request request = {0};
  if (!command_parse(call, &request))
    return call->status;
  if (!request.binary.path)
    return command_refuse(call, "name the recorded program with --binary");
  if (!request.layout && !request.order && !request.clusters)
    return command_refuse(call, "name a file to write, with -o, --order or --clusters");
  if (is_one_file(request.order, request.clusters))
    return command_refuse(call, "--order and --clusters name one file");
  if (is_one_file(request.layout, request.order) || is_one_file(request.layout, request.clusters))
    return command_refuse(call, "-o and another option name one file");
  if (!call->operand_count)
    return command_refuse(call, "name at least one recording");
  for (char **path = call->operands; *path; path++)
    vec_push(&call->arena, &request.recordings, *path);
  return layout_run(&call->arena, &request);
}

const Command LAYOUT_COMMAND = {
    .name = "layout",
    .summary = "order a binary's functions and blocks for its next link",
    .usages = WORDS("--binary B [-o FILE] [--order FILE] [OPTION]... RECORDING..."),
    .description = "Reads recordings of an optimised binary, of any kind that `afdo convert` "
                   "takes, and writes the files with which later builds are laid out.",
    .example = WORDS("flags='afdo flags --thinlto --profile app.afdo'",
                     "clang-22 $($flags --block-map clang-22) -O2 *.o -o app",
                     "afdo record -o /dev/null --perf-data app.data -- ./app",
                     "afdo layout --binary app -o app.layout app.data",
                     "clang-22 $($flags --block-map --layout app.layout clang-22) -O2 *.o -o app"),
    .options = OPTIONS,
    .run = run,
};
