#include "inliner/policy.h"

#include "support/count.h"

uint64_t policy_cap(const InlinePolicy *policy, uint64_t size) {
  return count_min(count_max(count_multiply(size, policy->growth_limit), policy->limit_min),
                   policy->limit_max);
}

/* Idle code is moved out of the way, and so takes no room in a cache. It does take time to compile,
 * which is why it is not quite free. */
uint64_t policy_spent(CodeSize size, uint64_t first_size) {
  enum { IDLE_DISCOUNT = 4 };
  return count_max(count_subtract(size.all, size.idle),
                   count_subtract(size.all, first_size) / IDLE_DISCOUNT);
}

uint64_t policy_rank(uint64_t count, uint64_t callee_size) {
  /* Callees up to the size of a call and its arguments add next to nothing. */
  enum { CALL_SIZE = 8, PRECISION = 1 << 12 };
  return count_scale(count, PRECISION, count_max(callee_size, CALL_SIZE));
}

/* In a profile of few records, even a barely hot call is a large part of the whole. */
static uint64_t full_price_count(const Summary *summary) {
  enum { TIMES_HOT = 3, PARTS_OF_TOTAL = 1000 };
  return count_min(count_multiply(summary_hot_count(summary), TIMES_HOT),
                   summary->total_count / PARTS_OF_TOTAL);
}

InlinePolicy policy_choose(const PolicyRequest *request, const Profile *profile) {
  InlinePolicy policy = {
      .inlines = request->inlines,
      .promotes = request->promotes,
      .hot_count = summary_hot_count(&profile->summary),
      .growth_limit = (uint64_t)request->growth_limit.value,
      .limit_min = (uint64_t)request->limit_min.value,
      .limit_max = (uint64_t)request->limit_max.value,
      .hot_threshold = (int)request->hot_threshold.value,
      .cold_threshold = (int)request->cold_threshold.value,
      .may_import = request->may_import,
      .grows_once = request->growth_limit.is_given,
  };
  /* Without LTO a function grows only once, and the default cap is then too tight for a small
   * wrapper: holding LLVM to it cost nlohmann/json 4%. */
  policy.cap_binds_llvm = request->is_link || request->growth_limit.is_given ||
                          request->limit_min.is_given || request->limit_max.is_given;

  /* All that a nested line-based profile knows of contexts is what was inlined. */
  ProfileKind kind = profile->kind;
  bool is_classic = !kind.probes && kind.layout == LAYOUT_NESTED && !kind.preinlined;
  if (request->replays.is_given ? request->replays.value : is_classic)
    policy.follows = EXPECT_REPLAYED;
  else if (request->inlines && kind.preinlined)
    policy.follows = EXPECT_PREINLINED;
  policy.replays_by_total = policy.follows == EXPECT_REPLAYED && !kind.probes;

  policy.weighs_gain = policy.follows == EXPECT_NOTHING && !request->hot_threshold.is_given;
  if (policy.weighs_gain)
    policy.full_price_count = full_price_count(&profile->summary);

  /* A pre-inliner has had a budget of its own, so only the user's limits apply to its decisions. */
  if (policy.follows == EXPECT_PREINLINED && !request->growth_limit.is_given)
    policy.growth_limit = UINT32_MAX;
  if (policy.follows == EXPECT_PREINLINED && !request->limit_max.is_given)
    policy.limit_max = UINT32_MAX;
  return policy;
}

/* A growth limit that the user has set covers the compile and the link together. The default was
 * tuned with a fresh cap at the link, which leaves a small wrapper room for what it imports. */
InlinePolicy policy_at_link(const InlinePolicy *policy, uint64_t first_size) {
  InlinePolicy linked = *policy;
  if (policy->grows_once)
    linked.limit_max = policy_cap(policy, first_size);
  return linked;
}

bool policy_binds_llvm(const InlinePolicy *policy, const Verdict *verdict) {
  Reason reason = verdict->reason;
  bool is_refused = reason == REASON_TOO_COSTLY || reason == REASON_STOPPED ||
                    reason == REASON_STACK_FRAME || reason == REASON_LONG_RUNNING ||
                    (reason == REASON_OVER_BUDGET && policy->cap_binds_llvm);
  return is_refused && !verdict->is_promotion && verdict->count >= policy->hot_count;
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

/* Stops adding at `enough`. */
static uint64_t samples_below(const Node *context, uint64_t enough) {
  uint64_t sum = node_own_samples(context);
  for (uint32_t i = 0; i < context->children.count && sum < enough; i++)
    sum = count_add(sum, samples_below(context->children.items[i], enough - sum));
  return sum;
}

/* A call costs a dozen instructions, however long the callee runs. In a large function the callee's
 * values compete with many others for registers, and that costs in proportion to its run. Without
 * this rule, SQLite executes 29% more loads and stores on its stack. */
static bool is_better_apart(const InlinePolicy *policy, const Node *callee_context, int cost,
                            uint64_t spent) {
  enum { LARGE_FUNCTION = 1500, SAMPLES_FOR_EACH_CALL = 50 };
  if (!policy->weighs_gain || spent < LARGE_FUNCTION || cost < PLAIN_THRESHOLD)
    return false;
  uint64_t enough =
      count_multiply(count_max(node_entry_count(callee_context), 1), SAMPLES_FOR_EACH_CALL);
  return samples_below(callee_context, enough) >= enough;
}

Reason policy_judge_call(const InlinePolicy *policy, const Node *callee_context, uint64_t count,
                         InlineCost cost, uint64_t spent, uint64_t cap) {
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
  if (reason == REASON_HOT && is_better_apart(policy, callee_context, cost.value, spent))
    return REASON_LONG_RUNNING;
  return spent < cap || cost.is_smaller_than_call ? reason : REASON_OVER_BUDGET;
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
