/* One verdict in words: why it was so, and what would change it. */
#ifndef AFDO_TOOLS_AFDO_REPORT_ADVICE_H
#define AFDO_TOOLS_AFDO_REPORT_ADVICE_H

#include "tools/afdo/output/names.h"
#include "tools/afdo/report/build.h"
#include "tools/afdo/report/settings.h"

/* The texts are fit for a terminal. */
typedef struct Advice {
  const char *why;
  const char *remedy; /* empty for what was done; NULL if it is just to make the settings */
  bool is_fixable;    /* the call is hot, and a setting, a new profile or an attribute would do */
  VEC(Setting) settings; /* all of them are needed, each with the least value for this call */
} Advice;

/* Zero all but the first three. */
typedef struct Adviser {
  Arena *arena;
  const Build *build;
  Names *names;
  Map rooms; /* for each visit, the room that earlier calls would take at each decision */
} Adviser;

Advice advice_for(Adviser *adviser, const Outcome *outcome);

/* Whether this call, which was inlined or promoted, would find its function's budget spent once the
 * setting has admitted others before it. */
bool advice_is_crowded_out(Adviser *adviser, const Decision *decision, SettingId id);

/* Whether LLVM's inliner was free to take the calls that this module's budgets refused. */
bool advice_cap_is_lenient(const Module *module);

/* "inlined", "not promoted" and so on. */
const char *advice_verb(const Decision *decision);

#endif
