/* A verdict in words: why it was so, and what would change it. */
#ifndef AFDO_TOOLS_AFDO_REPORT_ADVICE_H
#define AFDO_TOOLS_AFDO_REPORT_ADVICE_H

#include "tools/afdo/output/names.h"
#include "tools/afdo/report/build.h"

/* The texts are fit for a terminal. */
typedef struct Advice {
  const char *why;
  const char *remedy;        /* empty for what was done */
  VEC(const char *) options; /* the plugin's options that the remedy names, as NAME=VALUE */
} Advice;

/* Zero all but the first three. */
typedef struct Adviser {
  Arena *arena;
  const Build *build;
  Names *names;
  Map rooms; /* for each visit, the size that its function would have at each decision */
} Adviser;

Advice advice_for(Adviser *adviser, const Outcome *outcome);

/* "inlined", "not promoted" and so on. */
const char *advice_verb(const Decision *decision);

#endif
