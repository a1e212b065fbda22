#include "tools/afdo/output/listing.h"

#include <stdio.h>

enum { FLUSH_BYTES = 64 * 1024 };

void listing_start(Listing *listing) {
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
