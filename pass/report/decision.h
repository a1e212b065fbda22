/* What a transformation decided about one place, and why.
 *
 * Reporting a decision is all that a transformation does to have a remark, an entry in the decision
 * record, a row in `afdo report`, and a part in `stop-after`. */
#ifndef AFDO_PASS_REPORT_DECISION_H
#define AFDO_PASS_REPORT_DECISION_H

#include "pass/ir/ir.h"
#include "profile/profile.h"

/* One kind of decision. A remark reads: 'SUBJECT' [not] PHRASE 'FUNCTION': TEXT (count=N, FIGURES).
 */
typedef struct Action {
  const char
      *name; /* in records and in the option `disable`; its remarks are of the pass afdo-NAME */
  const char *phrase; /* such as "inlined into" */
  bool is_verdict;    /* on whether to inline or promote a call; a record lists those apart */
} Action;

/* A number that bore on a decision, or a word in the place of one. */
typedef struct Figure {
  const char *name;
  enum { FIGURE_COUNT, FIGURE_SIGNED, FIGURE_WORD } kind;
  union {
    uint64_t count;
    int64_t number;
    const char *word;
  };
} Figure;

enum { MAX_FIGURES = 6 };

typedef struct Decision {
  const Action *action;
  Str subject; /* what it is about, such as a callee */
  LLVMMetadataRef location;
  uint64_t count; /* how often the place ran */
  bool done;
  const char *reason, *text;   /* a stable word for programs, and a clause for people */
  const char *detail;          /* may be NULL */
  Figure figures[MAX_FIGURES]; /* up to the first without a name */
  /* Only for a verdict: */
  Guid callee;
  const Node *context;
  Location at;
} Decision;

#endif
