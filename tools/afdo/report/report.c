#include "tools/afdo/report/report.h"

#include "tools/afdo/report/page.h"

#include <string.h>

bool report_page_is_printed(ReportRequest request) {
  return request.html && strcmp(request.html, "-") == 0;
}

static bool digest_file(Arena *arena, const char *path, Str *digest, Error *error) {
  InputFile file;
  if (!file_open(&file, path, error))
    return false;
  *digest = history_digest(arena, file.bytes);
  file_close(&file);
  return true;
}

static bool make_report(Listing *listing, Records *records, ReportRequest request, Error *error) {
  Arena *arena = &listing->arena;
  Str digest = {"", 0};
  if (!records_read(records, request.folder, error) ||
      (request.profile && !digest_file(arena, request.profile, &digest, error)))
    return false;
  Build build = build_add_up(arena, records, digest);
  Report report = {listing, &build, findings_of(arena, &build, &listing->names),
                   actions_plan(arena, &build, &listing->names)};
  if (request.html && !page_write(&report, request.html, request.profile, error))
    return false;
  if (listing->as_json)
    report_print_json(&report);
  else if (!report_page_is_printed(request))
    report_print_text(&report, request.lists_all);
  return true;
}

int report_run(Listing *listing, ReportRequest request) {
  listing_start(listing);
  Records records = {0};
  Error error;
  bool done = make_report(listing, &records, request, &error);
  profile_free(&records.tree);
  return listing_finish(listing, done ? NULL : &error);
}
