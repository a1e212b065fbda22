/* What `afdo record` and `afdo convert` share: their binaries, and their output. */
#ifndef AFDO_TOOLS_AFDO_PRODUCE_GENERATION_H
#define AFDO_TOOLS_AFDO_PRODUCE_GENERATION_H

#include "tools/afdo/commands/command.h"
#include "tools/profgen/profgen.h"

#define GENERATE_OPTIONS                                                                           \
  {"output", required_argument, NULL, 'o'}, {"binary", required_argument, NULL, 'b'},              \
      {"debug-file", required_argument, NULL, 'd'}, {"format", required_argument, NULL, 'f'},      \
      {"gcov-version", required_argument, NULL, 'g'}, {"help", no_argument, NULL, 'h'}

#define GENERATE_HELP                                                                              \
  "      --debug-file F    the separate debug file of the --binary before it, if it is\n"          \
  "                        not where debuggers look\n"                                             \
  "      --format F        extbinary (the default), text, or gcov for GCC\n"                       \
  "      --gcov-version N  2 (the default) for GCC 12 and later, 1 for older ones\n"

typedef struct BinaryArgument {
  const char *path, *debug_path;
} BinaryArgument;

/* A zeroed one has no options yet. Free its arena. */
typedef struct Generation {
  Arena arena;
  const char *output;
  WriteOptions write;
  VEC(BinaryArgument) binaries;
} Generation;

/* Takes one of GENERATE_OPTIONS from getopt_long, or reports another. Returns GO_ON, or the status
 * to exit with. */
int generation_option(const Command *command, Generation *generation, int option, char **argv);

/* Loads the binaries, and checks that the output can be written, before any long work. */
bool generation_prepare(const Generation *generation, Profgen *profgen, Error *error);

/* Makes the profile, and writes it. Prints the warnings, and what was written. */
bool generation_finish(const Generation *generation, Profgen *profgen, Error *error);

#endif
