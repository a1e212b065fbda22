/* The inliner's settings, and its rules for one call or one target. */
#ifndef AFDO_INLINER_POLICY_H
#define AFDO_INLINER_POLICY_H

#include "inliner/verdict.h"
#include "profile/contexts.h"

/* docs/internals/optimisation.md says why these values are the defaults. */
enum {
  DEFAULT_GROWTH_LIMIT = 12,
  DEFAULT_LIMIT_MIN = 100,
  DEFAULT_LIMIT_MAX = 10000,
  DEFAULT_HOT_THRESHOLD = 3000,
  DEFAULT_COLD_THRESHOLD = 45,
  DEFAULT_FRAME_LIMIT = 512,
  PLAIN_THRESHOLD = 225, /* LLVM's own, at -O2 */
  MAX_PROMOTED_TARGETS = 3,
  MIN_LATER_TARGET_PERCENT = 25,
};

/* A setting, and whether the user gave it. */
typedef struct Tunable {
  int64_t value;
  bool is_given;
} Tunable;

typedef struct PolicyRequest {
  bool inlines, promotes, is_link, may_import;
  Tunable replays, growth_limit, limit_min, limit_max, hot_threshold, cold_threshold;
} PolicyRequest;

typedef struct InlinePolicy {
  bool inlines, promotes;
  Expectation follows; /* the stored decisions to follow; with none, counts and costs decide */
  uint64_t hot_count;
  uint64_t growth_limit, limit_min, limit_max;
  int hot_threshold, cold_threshold;
  bool weighs_gain; /* a hot call may be refused though it is under hot_threshold */
  /* If set, the count that a hot call needs for the whole of hot_threshold; below it, the threshold
   * falls in proportion. One price for all spends code where it saves most calls, as a budget for
   * the whole program would, and needs no view of the whole program. */
  uint64_t full_price_count;
  /* A replayed call is hot if its callee's samples are, however seldom it ran. Lines tell little of
   * how often an inlinee was entered, and a hot loop would lose its context. */
  bool replays_by_total;
  bool may_import;     /* this is a ThinLTO pre-link, and a back end will have another look */
  bool cap_binds_llvm; /* its regular inliner too */
  bool grows_once;     /* a link adds nothing to the cap of the compile */
} InlinePolicy;

/* In IR instructions. */
typedef struct CodeSize {
  uint64_t all;
  uint64_t idle; /* those of them that hardly ever run */
} CodeSize;

typedef struct InlineCost {
  enum { COST_NUMBER, COST_ALWAYS, COST_NEVER } kind;
  int value;
  const char *why;      /* for COST_NEVER, or for the next */
  bool overflows_frame; /* the callee's variables do not fit in the caller's budget of stack */
  bool is_smaller_than_call;
} InlineCost;

InlinePolicy policy_choose(const PolicyRequest *request, const Profile *profile);

/* The policy at a link, for a function that had this size before the compile's inlining. */
InlinePolicy policy_at_link(const InlinePolicy *policy, uint64_t first_size);

/* Whether LLVM's inliner must be kept from undoing this refusal, on the grounds that the call is
 * hot. */
bool policy_binds_llvm(const InlinePolicy *policy, const Verdict *verdict);

/* The size that a function of this size may grow to. */
uint64_t policy_cap(const InlinePolicy *policy, uint64_t size);

/* How much of its cap a function has used, if it had `first_size` before this load. */
uint64_t policy_spent(CodeSize size, uint64_t first_size);

/* A call's gain for each instruction that it adds. The greatest goes first. */
uint64_t policy_rank(uint64_t count, uint64_t callee_size);

/* The count by which a call is judged. The context may be NULL. */
uint64_t policy_heat(const InlinePolicy *policy, const Node *callee_context, uint64_t count);

int policy_threshold(const InlinePolicy *policy, uint64_t count);

/* Whether a call with this count, and this context or none, would be worth having its callee. */
bool policy_wants(const InlinePolicy *policy, const Node *callee_context, uint64_t count);

/* The context may be NULL only if the cost is COST_NEVER. */
Reason policy_judge_call(const InlinePolicy *policy, const Node *callee_context, uint64_t count,
                         InlineCost cost, uint64_t spent, uint64_t cap);

/* `is_hottest` is among the targets that still reach the call. */
Reason policy_judge_target(const InlinePolicy *policy, const CallSite *site, CallTarget target,
                           bool is_hottest);

#endif
