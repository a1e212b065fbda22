/* What was decided about a call, and why. */
#ifndef AFDO_INLINER_VERDICT_H
#define AFDO_INLINER_VERDICT_H

#include "inliner/call_site.h"

typedef enum Reason {
  /* Done. */
  REASON_HOT,
  REASON_SMALL,
  REASON_PREINLINED,
  REASON_REPLAYED,
  REASON_ALWAYS_INLINE,
  /* Not inlined, or not promoted. */
  REASON_OVER_BUDGET,
  REASON_NO_DEFINITION,
  REASON_AWAITS_IMPORT,
  REASON_STOPPED,
  /* Not inlined. */
  REASON_TOO_COSTLY,
  REASON_STACK_FRAME,
  REASON_LONG_RUNNING,
  REASON_NOT_INLINABLE,
  REASON_RECURSIVE,
  REASON_CYCLE,
  REASON_STALE,
  REASON_NO_CONTEXT,
  REASON_NOT_PREINLINED,
  REASON_NOT_REPLAYED,
  /* Not promoted. */
  REASON_COLD_TARGET,
  REASON_MINOR_TARGET,
  REASON_TOO_MANY_TARGETS,
  REASON_SIGNATURE,
  REASON_CALLING_CONVENTION,
  REASON_CPU_FEATURES,
  REASON_NOT_PROMOTABLE,
  REASON_DISPATCH,
  REASON_AWAITS_LINK,
  REASON_COUNT
} Reason;

typedef struct Verdict {
  const CallSite *site;
  bool is_promotion; /* otherwise it is about inlining */
  Reason reason;
  const char *detail; /* the host's own words, or NULL */
  Str callee;
  Guid callee_guid;
  uint64_t count;
  uint64_t site_count; /* of a promotion: the calls to all targets */
  bool has_cost;
  int cost, threshold;
  uint64_t size, cap; /* the function's size when the call was judged, and its budget */
} Verdict;

static inline bool reason_is_yes(Reason reason) {
  return reason <= REASON_ALWAYS_INLINE;
}

/* A stable word, for remarks and decision records. */
const char *reason_code(Reason reason);

const char *reason_text(Reason reason);

#endif
