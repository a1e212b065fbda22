#include "tools/afdo/report/page.h"

#include <getopt.h>
#include <string.h>

enum { DEFAULT_ROWS = 10 };

typedef struct Request {
  const char *folder, *profile, *html;
} Request;

static bool is_standard_output(const char *path_or_null) {
  return path_or_null && strcmp(path_or_null, "-") == 0;
}

static bool digest_file(Arena *arena, const char *path, Str *digest, Error *error) {
  InputFile file;
  if (!file_open(&file, path, error))
    return false;
  *digest = history_digest(arena, file.bytes);
  file_close(&file);
  return true;
}

static bool make_report(Listing *listing, Records *records, Request request, Error *error) {
  Arena *arena = &listing->arena;
  Str digest = {"", 0};
  if (!records_read(records, request.folder, error) ||
      (request.profile && !digest_file(arena, request.profile, &digest, error)))
    return false;
  Build build = build_add_up(arena, records, digest);
  Report report = {listing, &build, findings_of(arena, &build, &listing->names),
                   (Adviser){arena, &build, &listing->names, {0}}};
  if (request.html && !page_write(&report, request.html, request.profile, error))
    return false;
  if (!is_standard_output(request.html))
    (listing->as_json ? report_print_json : report_print_text)(&report);
  return true;
}

static int run(const Command *command, int argc, char **argv) {
  static const struct option OPTIONS[] = {
      LISTING_OPTIONS,
      {"html", required_argument, NULL, 'o'},
      {"profile", required_argument, NULL, 'p'},
      {"help", no_argument, NULL, 'h'},
      {0},
  };
  Listing listing = {0};
  Request request = {0};
  for (int option, status; (option = getopt_long(argc, argv, ":h", OPTIONS, NULL)) != -1;) {
    if (option == 'p')
      request.profile = optarg;
    else if (option == 'o')
      request.html = optarg;
    else if (!listing_option(&listing, command, option, argv, &status))
      return status;
  }
  if (listing.as_json && is_standard_output(request.html))
    return usage_error(command, "--json and '--html -' cannot share standard output");
  if (argc - optind != 1)
    return usage_error(command, "name one folder: the build's report-dir");
  request.folder = argv[optind];

  listing_start(&listing, DEFAULT_ROWS);
  Records records = {0};
  Error error;
  bool done = make_report(&listing, &records, request, &error);
  profile_free(&records.tree);
  return listing_finish(&listing, done ? NULL : &error);
}

const Command REPORT_COMMAND = {
    "report",
    "tell what a profile did to a build, and what it could not do",
    "Usage: afdo report [OPTION]... REPORT-DIR\n"
    "\n"
    "Adds up the decision records that the plugin wrote to its report-dir. Prints what is wrong\n"
    "with the build, the share of samples applied, what was inlined and promoted, and the\n"
    "hottest calls left alone, each with its reason and what would change it.\n"
    "\n"
    "      --html FILE      also write a page with a flame graph and every row; - prints only "
    "that\n"
    "      --profile P      the build's profile, if it has moved or the build had several\n"
    "      --top N          the rows of each printed list, or 'all' (10)\n" LISTING_HELP "\n"
    "Example: AFDO_REPORT_DIR=$PWD/records make    # a build with the plugin and a profile\n"
    "         afdo report --html report.html records\n",
    run,
};
