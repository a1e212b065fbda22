/* `afdo convert` and `afdo record`: samples of some binaries become a profile on disk. */
#ifndef AFDO_TOOLS_AFDO_PRODUCE_GENERATION_H
#define AFDO_TOOLS_AFDO_PRODUCE_GENERATION_H

#include "profile/formats/formats.h"
#include "tools/record/record.h"

typedef struct Generation {
  BinaryPaths binaries; /* if there is none, a recording takes those that it meets */
  const char *output;
  WriteOptions write;
  uint32_t keep;             /* of the files of windows; 0 for all */
  bool raw;                  /* write raw samples, not a profile */
  VEC(const char *) folders; /* in which to find the binaries of raw samples */
} Generation;

/* Both print the warnings and what was written, and return the exit status. `recordings` ends
 * with NULL. */
int generation_convert(const Generation *generation, char **recordings);
int generation_record(const Generation *generation, Recording *recording);

/* Says what has been written, and warns if the program's compiler could not read it. */
void generation_announce(const Generation *generation, const Profile *profile, const char *output);

#endif
