/* afdo report: tell what a profile did to a build, and what it could not do. */
#include "tools/afdo/report/report.h"
#include "tools/afdo/commands/shared_options.h"

typedef struct Request {
  Listing listing;
  ReportRequest report;
} Request;

static const Option OPTIONS[] = {
    {"html", "FILE", "also write a page with a flame graph and every row; `-` prints only that",
     STORES(report.html)},
    {"profile", "P", "the build's profile, if it has moved or the build had several",
     STORES(report.profile)},
    {"all", NULL, "also list the calls left alone that are not hot, or that nothing would change",
     SETS(report.lists_all)},
    LISTING_OPTIONS(listing, "the rows of each printed list, or `all`", "10"),
    {0},
};

static int run(Invocation *call) {
  Request request = {0};
  if (!command_parse(call, &request))
    return call->status;
  if (request.listing.as_json && report_page_is_printed(request.report))
    return command_refuse(call, "--json and '--html -' cannot share standard output");
  if (call->operand_count != 1)
    return command_refuse(call, "name one folder: the build's report-dir");
  request.report.folder = call->operands[0];
  return report_run(&request.listing, request.report);
}

const Command REPORT_COMMAND = {
    .name = "report",
    .summary = "tell what a profile did to a build, and what it could not do",
    .usages = WORDS("[OPTION]... REPORT-DIR"),
    .description =
        "Adds up the decision records that the plugin wrote to its `report-dir`. Prints what is "
        "wrong with the build, and up to five settings to try, by the share of samples at stake. "
        "Then come the share of samples applied, the hottest calls left alone, each with its "
        "reason "
        "and what would change it, and what was inlined and promoted.",
    .example = WORDS("AFDO_REPORT_DIR=$PWD/records make    # a build with the plugin and a profile",
                     "afdo report --html report.html records"),
    .options = OPTIONS,
    .run = run,
};
