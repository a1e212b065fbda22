/* The queue's order is total, so a build never depends on addresses: by rank, then shallower
 * (which makes the inlining breadth-first among equals), then by discovery. */
#include "inliner/inliner.h"

#include "support/count.h"
#include "support/heap.h"

typedef struct Inliner {
  Arena *arena;
  InlineJob *job;
  const InlinePolicy *policy;
  const InlineHost *host;
  CallSites sites;      /* by discovery */
  VEC(uint64_t) counts; /* likewise */
  uint64_t first_size;
  Heap queue;
} Inliner;

static void enqueue(Inliner *inliner, CallSite site) {
  uint64_t count = 0;
  Guid callee = site.callee;
  if (site.indirect) {
    /* What one guard can gain is its hottest target, not the whole site. */
    CallTargets targets = call_site_targets(inliner->arena, &site);
    if (!targets.count || !inliner->policy->promotes)
      return;
    count = targets.items[0].count;
    callee = targets.items[0].callee->guid;
  } else {
    call_site_count(&site, &count);
    if (!count && !call_site_callee_context(&site, site.callee))
      return;
  }
  uint64_t rank = policy_rank(count, inliner->host->size_of(inliner->host->self, callee));
  heap_push(inliner->arena, &inliner->queue,
            (HeapEntry){UINT64_MAX - rank, site.depth, inliner->sites.count});
  vec_push(inliner->arena, &inliner->sites, site);
  vec_push(inliner->arena, &inliner->counts, count);
}

/* Each inline leads deeper into a finite tree, so the work ends even without a cap. A site that
 * would not, whatever became of its inline stack, is left out. */
static void enqueue_body(Inliner *inliner, CallSites *sites, double share, uint32_t depth) {
  call_sites_share(sites, share);
  for (uint32_t i = 0; i < sites->count; i++)
    if (sites->items[i].depth >= depth)
      enqueue(inliner, sites->items[i]);
}

static bool is_defined(const Inliner *inliner, Guid function) {
  return inliner->host->size_of(inliner->host->self, function) > 0;
}

/* The back end can only inline what was imported, however deep in the context it is. */
static void import_with_callees(Inliner *inliner, Guid function, const Node *context) {
  if (!is_defined(inliner, function))
    vec_push(inliner->arena, &inliner->job->imports, function);
  for (uint32_t r = 0; context && r < context->body.count; r++) {
    const Record *record = &context->body.items[r];
    for (uint32_t t = 0; t < record->targets.count; t++) {
      CallTarget target = record->targets.items[t];
      const Node *below = node_find_child(context, record->at, target.callee->guid);
      if (policy_wants(inliner->policy, below, target.count))
        import_with_callees(inliner, target.callee->guid, below);
    }
  }
}

static Reason judge_missing(Inliner *inliner, Guid callee, const Node *context, uint64_t count) {
  if (!inliner->policy->may_import || !policy_wants(inliner->policy, context, count))
    return REASON_NO_DEFINITION;
  import_with_callees(inliner, callee, context);
  return REASON_AWAITS_IMPORT;
}

/* Without counts of its own, an inlinee is better left to the regular inliner, which copies the
 * callee's branch weights. */
static Reason explain_missing_context(const Inliner *inliner, Guid callee) {
  uint64_t checksum;
  if (contexts_stale_checksum(inliner->job->contexts, callee, &checksum))
    return REASON_STALE;
  if (contexts_was_visited(inliner->job->contexts, callee))
    return REASON_CYCLE;
  return inliner->policy->follows == EXPECT_PREINLINED ? REASON_NOT_PREINLINED : REASON_NO_CONTEXT;
}

static Verdict open_verdict(const Inliner *inliner, const CallSite *site, uint64_t count) {
  return (Verdict){.site = site,
                   .count = count,
                   .threshold = policy_threshold(inliner->policy, count),
                   .size = policy_spent(inliner->job->size, inliner->first_size),
                   .cap = inliner->job->cap};
}

static Reason judge_call(Inliner *inliner, const CallSite *site, const Node *context,
                         Verdict *verdict) {
  if (site->callee == inliner->job->function)
    return REASON_RECURSIVE;
  if (!is_defined(inliner, site->callee))
    return context ? judge_missing(inliner, site->callee, context, verdict->count)
                   : REASON_NO_DEFINITION;
  InlineCost cost = inliner->host->cost(inliner->host->self, site);
  /* No other profile would help a callee that can never be inlined. */
  if (!context && cost.kind != COST_NEVER)
    return explain_missing_context(inliner, site->callee);
  verdict->has_cost = cost.kind == COST_NUMBER;
  verdict->cost = cost.value;
  Reason reason = policy_judge_call(inliner->policy, context, verdict->count, cost, verdict->size,
                                    verdict->cap);
  verdict->detail =
      reason == REASON_NOT_INLINABLE || reason == REASON_STACK_FRAME ? cost.why : NULL;
  return reason;
}

static void consider_call(Inliner *inliner, const CallSite *site, uint64_t count) {
  const InlineHost *host = inliner->host;
  Node *context = call_site_callee_context(site, site->callee);
  Verdict verdict = open_verdict(inliner, site, count);
  verdict.threshold =
      policy_threshold(inliner->policy, policy_heat(inliner->policy, context, count));
  verdict.callee = site->callee_name;
  verdict.callee_guid = site->callee;
  verdict.reason = judge_call(inliner, site, context, &verdict);
  if (reason_is_yes(verdict.reason) && !inliner->job->bisect_limit)
    verdict.reason = REASON_STOPPED;
  if (reason_is_yes(verdict.reason)) {
    CallSites exposed = {0};
    verdict.detail = host->inline_call(host->self, site, &exposed, &inliner->job->size);
    if (verdict.detail) {
      verdict.reason = REASON_NOT_INLINABLE;
    } else {
      inliner->job->bisect_limit--;
      contexts_claim(context);
      enqueue_body(inliner, &exposed, site->share, site->depth + 1);
    }
  }
  host->report(host->self, &verdict);
}

static void promote(Inliner *inliner, CallSite *site, CallTarget target, Verdict *verdict) {
  Guid guid = target.callee->guid;
  if (!is_defined(inliner, guid)) {
    /* A reference to a function that this build may not have could break the link. */
    verdict->reason =
        judge_missing(inliner, guid, call_site_callee_context(site, guid), target.count);
    return;
  }
  if (verdict->size >= verdict->cap || !inliner->job->bisect_limit) {
    verdict->reason = verdict->size >= verdict->cap ? REASON_OVER_BUDGET : REASON_STOPPED;
    return;
  }
  uint64_t total = 0;
  call_site_count(site, &total);
  CallSite direct = *site;
  direct.indirect = false;
  direct.callee = guid;
  direct.promoted = (Guids){0};
  if (!inliner->host->promote(inliner->host->self, site, target, count_max(total, target.count),
                              &direct, &inliner->job->size.all, verdict)) {
    if (verdict->reason == REASON_AWAITS_LINK && inliner->policy->may_import)
      import_with_callees(inliner, guid, call_site_callee_context(site, guid));
    return;
  }
  inliner->job->bisect_limit--;
  vec_push(inliner->arena, &site->promoted, guid);
  enqueue(inliner, direct);
}

static void consider_targets(Inliner *inliner, CallSite *site) {
  CallTargets targets = call_site_targets(inliner->arena, site);
  bool declined = false;
  for (uint32_t i = 0; i < targets.count; i++) {
    Verdict verdict = open_verdict(inliner, site, targets.items[i].count);
    verdict.reason = policy_judge_target(inliner->policy, site, targets.items[i], i == 0);
    /* One refusal by count speaks for the rarer targets, which may be thousands. */
    if (!reason_is_yes(verdict.reason) && declined)
      continue;
    declined |= !reason_is_yes(verdict.reason);
    verdict.is_promotion = true;
    verdict.callee_guid = targets.items[i].callee->guid;
    verdict.site_count = call_site_original_count(site);
    verdict.callee = str_from(symbol_label(inliner->arena, targets.items[i].callee));
    if (reason_is_yes(verdict.reason))
      promote(inliner, site, targets.items[i], &verdict);
    inliner->host->report(inliner->host->self, &verdict);
  }
}

void inline_function(Arena *arena, InlineJob *job, CallSites sites) {
  Inliner inliner = {.arena = arena, .job = job, .policy = job->policy, .host = job->host};
  inliner.first_size = job->size.all;
  job->cap = policy_cap(job->policy, job->size.all);
  enqueue_body(&inliner, &sites, 1, 0);
  while (inliner.queue.count) {
    HeapEntry best = heap_pop(&inliner.queue);
    CallSite site = inliner.sites.items[best.item];
    if (site.indirect)
      consider_targets(&inliner, &site);
    else
      consider_call(&inliner, &site, inliner.counts.items[best.item]);
  }
  job->spent = policy_spent(job->size, inliner.first_size);
}
