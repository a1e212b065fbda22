/* afdo overlap: tell how alike two profiles are. */
#include "tools/afdo/inspect/overlap.h"
#include "tools/afdo/commands/shared_options.h"

typedef struct Request {
  Listing listing;
} Request;

static const Option OPTIONS[] = {
    LISTING_OPTIONS(listing, "the functions to list, or `all`", "20"),
    {0},
};

static int run(Invocation *call) {
  Request request = {0};
  if (!command_parse(call, &request))
    return call->status;
  if (call->operand_count != 2)
    return command_refuse(call, "name two profiles");
  const char *paths[] = {call->operands[0], call->operands[1]};
  return overlap_run(&request.listing, paths);
}

const Command OVERLAP_COMMAND = {
    .name = "overlap",
    .summary = "tell how alike two profiles are",
    .usages = WORDS("[OPTION]... PROFILE PROFILE"),
    .description = "Tells how alike two profiles are, whatever their scale, and which functions "
                   "differ most. It also prints the figures of `llvm-profdata overlap`.",
    .example = WORDS("afdo overlap last-week.afdo today.afdo"),
    .options = OPTIONS,
    .run = run,
};
