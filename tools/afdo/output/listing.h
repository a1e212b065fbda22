/* What the commands that list functions share: their options, and their output. */
#ifndef AFDO_TOOLS_AFDO_OUTPUT_LISTING_H
#define AFDO_TOOLS_AFDO_OUTPUT_LISTING_H

#include "tools/afdo/commands/command.h"
#include "tools/afdo/output/names.h"

/* For getopt_long and for the help. */
#define LISTING_OPTIONS                                                                            \
  {"top", required_argument, NULL, 'n'}, {"json", no_argument, NULL, 'j'},                         \
      {"no-demangle", no_argument, NULL, 'm'}, {"full-names", no_argument, NULL, 'w'}
#define LISTING_HELP                                                                               \
  "      --no-demangle    print symbols as the profile has them\n"                                 \
  "      --full-names     do not shorten long names\n"                                             \
  "      --json           print JSON\n"

/* Starts zeroed, and then does not move. */
typedef struct Listing {
  uint32_t limit; /* 0 until it is set */
  bool as_json;
  Names names;
  Arena arena;
  Buffer pending; /* text that is not yet on standard output */
  Json json;
} Listing;

/* Takes what getopt_long returned. Returns false, with the exit status, if the command is over. */
bool listing_option(Listing *listing, const Command *command, int option, char **argv, int *status);

/* Call these around the work. The second reports the error, and returns the exit status. */
void listing_start(Listing *listing, uint32_t default_limit);
int listing_finish(Listing *listing, const Error *error_or_null);

/* Writes the pending text if enough has gathered. The second closes a JSON object first. */
void listing_pass_on(Listing *listing);
void listing_close_object(Listing *listing);

#endif
