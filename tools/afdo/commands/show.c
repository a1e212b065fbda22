/* afdo show: print what is hot in a profile. */
#include "tools/afdo/inspect/show.h"
#include "tools/afdo/commands/shared_options.h"

#define OVERVIEW_ROWS 20
#define FUNCTION_ROWS 50
#define DEFAULT_ROWS NUMBER_TEXT(OVERVIEW_ROWS) ", or " NUMBER_TEXT(FUNCTION_ROWS)

typedef struct Request {
  Listing listing;
  ShowRequest show;
} Request;

static bool set_function(OptionUse use, void *field, Error *error) {
  if (*(const char **)field)
    return fail(error, "--function can be given only once");
  return option_store(use, field, error);
}

static const Option OPTIONS[] = {
    {"function", "NAME",
     "print one function's callers, contexts, context tree and blocks; NAME is a symbol, a "
     "demangled name or a GUID",
     .take = set_function, .offset = FIELD(const char *, show.function)},
    {"folded", NULL, "print folded stacks, for flame-graph tools", SETS(show.folded)},
    {"pprof", "FILE", "write the stacks to FILE in pprof's format, and print nothing",
     STORES(show.pprof)},
    LISTING_OPTIONS(listing,
                    "the rows of each list, or `all` (default: " DEFAULT_ROWS " with `--function`)",
                    NULL),
    {0},
};

static int run(Invocation *call) {
  Request request = {0};
  if (!command_parse(call, &request))
    return call->status;
  Listing *listing = &request.listing;
  const char *function = request.show.function;
  if (request.show.folded && (listing->as_json || listing->limit))
    return command_refuse(call, "--folded goes with neither --json nor --top");
  if (request.show.pprof && (function || request.show.folded || listing->as_json || listing->limit))
    return command_refuse(call, "--pprof goes with none of --function, --folded, --json and --top");
  if (function && !str_trim(str_from(function)).length)
    return command_refuse(call, "--function needs a name");
  if (call->operand_count != 1)
    return command_refuse(call, "name one profile");
  request.show.path = call->operands[0];
  if (!listing->limit)
    listing->limit = function ? FUNCTION_ROWS : OVERVIEW_ROWS;
  return show_run(listing, request.show);
}

const Command SHOW_COMMAND = {
    .name = "show",
    .summary = "print what is hot in a profile",
    .usages = WORDS("[OPTION]... PROFILE"),
    .description = "Prints a profile's summary, and its hottest functions, contexts and call "
                   "targets. C++, D and Rust names are demangled.",
    .example = WORDS("afdo show --function Parser::next app.afdo",
                     "afdo show --folded app.afdo | flamegraph.pl > app.svg",
                     "afdo show --pprof app.pb.gz app.afdo"),
    .options = OPTIONS,
    .run = run,
};
