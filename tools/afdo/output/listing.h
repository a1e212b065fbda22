/* What the commands that list functions share: how many rows, which names, and text or JSON. */
#ifndef AFDO_TOOLS_AFDO_OUTPUT_LISTING_H
#define AFDO_TOOLS_AFDO_OUTPUT_LISTING_H

#include "tools/afdo/output/console.h"
#include "tools/afdo/output/names.h"

/* Zero all but the options. Once started, it does not move. */
typedef struct Listing {
  uint32_t limit; /* on the rows of each list */
  bool as_json;
  Names names;
  Arena arena;
  Buffer pending; /* text that is not yet on standard output */
  Json json;
} Listing;

/* Call these around the work. The second reports the error, and returns the exit status. */
void listing_start(Listing *listing);
int listing_finish(Listing *listing, const Error *error_or_null);

/* Writes the pending text if enough has gathered. The second closes a JSON object first. */
void listing_pass_on(Listing *listing);
void listing_close_object(Listing *listing);

#endif
