/* One verdict in words: why it was so, and what would change it. */
#ifndef AFDO_TOOLS_AFDO_REPORT_ADVICE_H
#define AFDO_TOOLS_AFDO_REPORT_ADVICE_H

#include "tools/afdo/output/names.h"
#include "tools/afdo/report/headroom.h"

/* The texts are fit for a terminal. */
typedef struct Advice {
  const char *why;
  const char *remedy; /* empty for what was done; NULL if it is just to make the settings */
  bool is_fixable;    /* the call is hot, and a setting, a new profile or an attribute would do */
  Settings settings;  /* all of them are needed, each with the least value for this call */
} Advice;

typedef struct Adviser {
  Arena *arena;
  const Build *build;
  Names *names;
  Headroom headroom;
} Adviser;

Advice advice_for(Adviser *adviser, const Outcome *outcome);

/* "inlined", "not promoted" and so on. */
const char *advice_verb(const Decision *decision);

#endif
