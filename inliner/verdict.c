#include "inliner/verdict.h"

static const struct {
  const char *code, *text;
} REASONS[REASON_COUNT] = {
    [REASON_HOT] = {"hot", "the call is hot"},
    [REASON_SMALL] = {"small", "the callee is small"},
    [REASON_PREINLINED] = {"preinlined", "the profile stores this decision"},
    [REASON_REPLAYED] = {"replayed", "the profiled binary inlined this hot call"},
    [REASON_ALWAYS_INLINE] = {"always-inline", "it must always be inlined"},
    [REASON_OVER_BUDGET] = {"over-budget", "the function has reached its size cap"},
    [REASON_NO_DEFINITION] = {"no-definition", "it is not defined in this module"},
    [REASON_AWAITS_IMPORT] = {"awaits-import", "it is listed for import from another module"},
    [REASON_STOPPED] = {"stopped", "stop-after allows no more"},
    [REASON_TOO_COSTLY] = {"too-costly", "its cost is over the threshold"},
    [REASON_STACK_FRAME] = {"stack-frame", "the function's stack frame would grow too much"},
    [REASON_LONG_RUNNING] =
        {"long-running",
         "it runs too long to gain, and would compete for a large function's registers"},
    [REASON_NOT_INLINABLE] = {"not-inlinable", "it cannot be inlined"},
    [REASON_RECURSIVE] = {"recursive", "the function calls itself"},
    [REASON_CYCLE] = {"cycle", "the call closes a cycle, so the callee was optimised first"},
    [REASON_STALE] = {"stale", "the callee has changed since it was profiled"},
    [REASON_NO_CONTEXT] = {"no-context", "the profile has no context for this call"},
    [REASON_NOT_PREINLINED] = {"not-preinlined", "the profile stores a decision against it"},
    [REASON_NOT_REPLAYED] = {"not-replayed", "it was not a hot inlinee of the profiled binary"},
    [REASON_COLD_TARGET] = {"cold-target", "the target is not hot"},
    [REASON_MINOR_TARGET] = {"minor-target", "the target has too small a share of the calls"},
    [REASON_TOO_MANY_TARGETS] = {"too-many-targets", "the call has all the guards that it may"},
    [REASON_SIGNATURE] = {"signature", "the target's signature differs from the call's"},
    [REASON_CALLING_CONVENTION] = {"calling-convention",
                                   "the target's calling convention differs from the call's"},
    [REASON_CPU_FEATURES] = {"cpu-features", "the target needs CPU features that the caller lacks"},
    [REASON_NOT_PROMOTABLE] = {"not-promotable", "the call cannot be made direct"},
    [REASON_DISPATCH] = {"dispatch", "a guard would multiply the code of a dispatch"},
    [REASON_AWAITS_LINK] = {"awaits-link", "only the link knows that the target is not dead code"},
};

const char *reason_code(Reason reason) {
  return REASONS[reason].code;
}

const char *reason_text(Reason reason) {
  return REASONS[reason].text;
}
