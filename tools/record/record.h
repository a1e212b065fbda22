/* What `afdo record` is asked to do, and recording with perf. software.h has our own sampler. */
#ifndef AFDO_TOOLS_RECORD_RECORD_H
#define AFDO_TOOLS_RECORD_RECORD_H

#include "tools/profgen/profgen.h"

#include <sys/types.h>

typedef enum SamplerChoice { SAMPLER_SOFTWARE, SAMPLER_PERF, SAMPLER_BEST } SamplerChoice;

typedef struct Recording {
  char **command; /* or else: */
  pid_t pid;
  uint64_t duration_ns,
      every_ns;          /* of a window, and from one to the next; 0 for no limit, and for one */
  const char *program;   /* the file that the command starts with */
  const char *perf_data; /* or NULL */
  SamplerChoice sampler;
  bool exact;
  bool expects_gaps;  /* a shell leaves one as it starts each program, which is worth no warning */
  double overhead;    /* the share of the program's CPU time that recording may add */
  uint32_t period_us; /* if not 0, it takes the place of that */
  uint32_t thinning;  /* if not 0, an exact recording keeps one sample in so many */
  int status;         /* the command's, once it has run */
  uint64_t added_ns;  /* what the software sampler has then added to the command's CPU time */
  uint64_t own_start_ns; /* our own CPU time when this window was begun */
} Recording;

/* Runs the command, and adds its samples. */
bool record_with_perf(Recording *recording, Profgen *profgen, Error *error);

/* Whether this machine has branch records, and a perf that is allowed to use them. */
bool record_can_use_perf(void);

#endif
