#include "tools/afdo/output/listing.h"

#include <getopt.h>
#include <stdio.h>
#include <string.h>

enum { FLUSH_BYTES = 64 * 1024 };

static bool parse_limit(const char *text, uint32_t *limit) {
  uint64_t number = 0;
  if (strcmp(text, "all") != 0 && !str_to_number(str_from(text), UINT64_MAX, &number))
    return false;
  *limit = number && number < NO_LIMIT ? (uint32_t)number : NO_LIMIT;
  return true;
}

bool listing_option(Listing *listing, const Command *command, int option, char **argv,
                    int *status) {
  if (option == 'j') {
    listing->as_json = true;
  } else if (option == 'm') {
    listing->names.mangled = true;
  } else if (option == 'w') {
    listing->names.full = true;
  } else if (option != 'n') {
    *status = other_option(command, option, argv);
    return false;
  } else if (!parse_limit(optarg, &listing->limit)) {
    *status = usage_error(command, "--top is a number or 'all', not '%s'", optarg);
    return false;
  }
  return true;
}

void listing_start(Listing *listing, uint32_t default_limit) {
  if (!listing->limit)
    listing->limit = default_limit;
  listing->pending = (Buffer){.arena = &listing->arena};
  listing->json = (Json){.out = &listing->pending};
  demangler_start(&listing->names.demangler);
}

static void flush(Listing *listing) {
  if (listing->pending.length)
    fwrite(listing->pending.data, 1, listing->pending.length, stdout);
  listing->pending.length = 0;
}

void listing_pass_on(Listing *listing) {
  if (listing->pending.length >= FLUSH_BYTES)
    flush(listing);
}

void listing_close_object(Listing *listing) {
  json_close(&listing->json, '}');
  listing_pass_on(listing);
}

int listing_finish(Listing *listing, const Error *error_or_null) {
  int status = EXIT_DONE;
  if (error_or_null) {
    status = console_fail(error_or_null);
  } else {
    if (listing->as_json)
      buffer_byte(&listing->pending, '\n');
    flush(listing);
  }
  names_free(&listing->names);
  arena_free(&listing->arena);
  return status;
}
