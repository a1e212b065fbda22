/* What is wrong with a build as a whole, and what to do about it. */
#ifndef AFDO_TOOLS_AFDO_REPORT_FINDINGS_H
#define AFDO_TOOLS_AFDO_REPORT_FINDINGS_H

#include "tools/afdo/output/names.h"
#include "tools/afdo/report/build.h"

/* The texts are fit for a terminal. */
typedef struct Finding {
  const char *code; /* a stable word, for scripts */
  const char *problem, *remedy;
} Finding;

typedef VEC(Finding) Findings;

/* The gravest first. */
Findings findings_of(Arena *arena, const Build *build, Names *names);

/* The ending of a noun for so many. */
static inline const char *plural(uint64_t count) {
  return count == 1 ? "" : "s";
}

#endif
