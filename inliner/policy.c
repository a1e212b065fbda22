#include "inliner/policy.h"

#include "support/count.h"

uint64_t policy_cap(const InlinePolicy *policy, uint64_t size) {
  return count_min(count_max(count_multiply(size, policy->growth_limit), policy->limit_min),
                   policy->limit_max);
}

/* In a profile of few records, even a barely hot call is a large part of the whole. */
uint64_t policy_full_price_count(const Summary *summary) {
  enum { TIMES_HOT = 3, PARTS_OF_TOTAL = 1000 };
  return count_min(count_multiply(summary_hot_count(summary), TIMES_HOT),
                   summary->total_count / PARTS_OF_TOTAL);
}

static bool is_hot(const InlinePolicy *policy, uint64_t count) {
  return count >= policy->hot_count;
}

uint64_t policy_heat(const InlinePolicy *policy, const Node *callee_context, uint64_t count) {
  bool by_total = policy->replays_by_total && callee_context && callee_context->inlined;
  return by_total ? count_max(count, count_min(callee_context->total, policy->hot_count)) : count;
}

int policy_threshold(const InlinePolicy *policy, uint64_t count) {
  if (!is_hot(policy, count))
    return policy->cold_threshold;
  if (count >= policy->full_price_count)
    return policy->hot_threshold;
  return (int)count_scale((uint64_t)policy->hot_threshold, count, policy->full_price_count);
}

static bool is_preinlined(const InlinePolicy *policy, const Node *context) {
  return policy->follows == EXPECT_PREINLINED && context &&
         context->attributes & ATTRIBUTE_SHOULD_INLINE;
}

bool policy_wants(const InlinePolicy *policy, const Node *callee_context, uint64_t count) {
  return is_hot(policy, policy_heat(policy, callee_context, count)) ||
         is_preinlined(policy, callee_context);
}

static Reason judge_merit(const InlinePolicy *policy, const Node *callee_context, uint64_t count,
                          int cost) {
  count = policy_heat(policy, callee_context, count);
  if (policy->follows == EXPECT_PREINLINED)
    return is_preinlined(policy, callee_context) ? REASON_PREINLINED : REASON_NOT_PREINLINED;
  if (policy->follows == EXPECT_REPLAYED && !(callee_context->inlined && is_hot(policy, count)))
    return REASON_NOT_REPLAYED;
  if (cost >= policy_threshold(policy, count))
    return REASON_TOO_COSTLY;
  if (policy->follows == EXPECT_REPLAYED)
    return REASON_REPLAYED;
  return is_hot(policy, count) ? REASON_HOT : REASON_SMALL;
}

Reason policy_judge_call(const InlinePolicy *policy, const Node *callee_context, uint64_t count,
                         InlineCost cost, bool has_budget) {
  if (cost.kind == COST_NEVER)
    return REASON_NOT_INLINABLE;
  /* Refusing would save nothing: a later pass would inline it, without its context. */
  if (cost.kind == COST_ALWAYS)
    return REASON_ALWAYS_INLINE;
  Reason reason = judge_merit(policy, callee_context, count, cost.value);
  if (!reason_is_yes(reason))
    return reason;
  if (cost.overflows_frame)
    return REASON_STACK_FRAME;
  return has_budget ? reason : REASON_OVER_BUDGET;
}

/* Every guard delays the targets behind it, so later ones must earn their place. */
Reason policy_judge_target(const InlinePolicy *policy, const CallSite *site, CallTarget target,
                           bool is_hottest) {
  const Node *context = call_site_callee_context(site, target.callee->guid);
  bool stored = is_preinlined(policy, context);
  if (!policy_wants(policy, context, target.count))
    return REASON_COLD_TARGET;
  if (site->promoted.count >= MAX_PROMOTED_TARGETS)
    return REASON_TOO_MANY_TARGETS;
  if (stored)
    return REASON_PREINLINED;
  bool is_first = is_hottest && !site->promoted.count;
  if (!is_first &&
      target.count < count_scale(call_site_original_count(site), MIN_LATER_TARGET_PERCENT, 100))
    return REASON_MINOR_TARGET;
  return REASON_HOT;
}
