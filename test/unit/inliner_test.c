/* The inliner, over a host whose functions are only a size and a few calls. */
#include "test/unit/unit.h"

#include "inliner/inliner.h"

enum { FUNCTIONS = 6, SITES = 3, FIRST_SITE = 2, INDIRECT = 0, GUARD_SIZE = 4 };

typedef struct Function {
  uint64_t size;
  InlineCost cost;
  Guid callees[SITES]; /* or INDIRECT */
} Function;

typedef struct Module {
  Arena *arena;
  Function functions[FUNCTIONS + 1]; /* by GUID */
  uint64_t before_last;              /* the size before the last growth that was a choice */
  uint64_t verdicts[REASON_COUNT], inlines, promotions;
} Module;

static Guid random_function(void) {
  return 1 + random_below(FUNCTIONS);
}

static void invent_functions(Module *module) {
  for (Guid guid = 1; guid <= FUNCTIONS; guid++) {
    Function *function = &module->functions[guid];
    function->size = 1 + random_below(60);
    function->cost =
        (InlineCost){COST_NUMBER, (int)random_below(4000), "as it says", false, !random_below(8)};
    if (!random_below(5))
      function->cost.kind = random_below(2) ? COST_ALWAYS : COST_NEVER;
    for (uint32_t site = 0; site < SITES; site++)
      function->callees[site] = random_below(3) ? random_function() : INDIRECT;
  }
}

static void invent_contexts(const Module *module, Profile *profile, Node *node, uint32_t depth) {
  node->sampled = true;
  node->inlined = random_below(4);
  node->attributes = random_below(4) ? ATTRIBUTE_SHOULD_INLINE : 0;
  for (uint32_t site = 0; depth && site < SITES; site++) {
    Location at = {FIRST_SITE + site, 0};
    Guid callee = module->functions[node->function->guid].callees[site];
    for (uint32_t left = callee == INDIRECT ? 2 : 1; left; left--) {
      const Symbol *target = profile_symbol(profile, callee ? callee : random_function(), (Str){0});
      Record *record = node_record(&profile->arena, node, at);
      record_target(&profile->arena, record, target)->count = random_below(1000);
      invent_contexts(module, profile, node_child(profile, node, at, target), depth - 1);
    }
  }
}

static void add_calls(const Module *module, Node *context, uint32_t depth, CallSites *sites) {
  for (uint32_t site = 0; site < SITES; site++) {
    Guid callee = module->functions[context->function->guid].callees[site];
    Probe probe = {FIRST_SITE + site, callee ? PROBE_DIRECT_CALL : PROBE_INDIRECT_CALL, 1};
    vec_push(module->arena, sites,
             (CallSite){.context = context,
                        .at = {probe.id, 0},
                        .probe = probe,
                        .depth = depth,
                        .indirect = callee == INDIRECT,
                        .callee = callee});
  }
}

static uint64_t size_of(void *self, Guid function) {
  return function == FUNCTIONS ? 0 : ((const Module *)self)->functions[function].size;
}

static InlineCost cost(void *self, const CallSite *site) {
  return ((const Module *)self)->functions[site->callee].cost;
}

static const char *inline_call(void *self, const CallSite *site, CallSites *exposed,
                               CodeSize *size) {
  Module *module = self;
  const Function *callee = &module->functions[site->callee];
  assert_int_not_equal(callee->cost.kind, COST_NEVER);
  if (callee->cost.kind != COST_ALWAYS && !callee->cost.is_smaller_than_call)
    module->before_last = size->all;
  size->all += callee->size;
  module->inlines++;
  add_calls(module, call_site_callee_context(site, site->callee), site->depth + 1, exposed);
  return NULL;
}

static bool promote(void *self, const CallSite *site, CallTarget target, uint64_t total,
                    CallSite *direct, uint64_t *size, Verdict *verdict) {
  (void)direct, (void)verdict;
  Module *module = self;
  assert_true(size_of(self, target.callee->guid));
  assert_true(target.count <= total && site->promoted.count < MAX_PROMOTED_TARGETS);
  module->before_last = *size;
  *size += GUARD_SIZE;
  module->promotions++;
  return true;
}

static void report(void *self, const Verdict *verdict) {
  ((Module *)self)->verdicts[verdict->reason]++;
}

static InlinePolicy random_policy(void) {
  InlinePolicy policy = {.promotes = true,
                         .hot_threshold = DEFAULT_HOT_THRESHOLD,
                         .cold_threshold = DEFAULT_COLD_THRESHOLD};
  policy.follows = random_below(EXPECT_REPLAYED + 1);
  policy.hot_count = 1 + random_below(300);
  policy.growth_limit = random_below(12);
  policy.limit_min = random_below(100);
  policy.limit_max = random_below(400);
  return policy;
}

static void check_one_function(Module *module) {
  Profile profile = {.kind = {.layout = LAYOUT_CONTEXT, .probes = true}};
  Node *root = profile_root(&profile, profile_symbol(&profile, 1, (Str){0}));
  module->arena = &profile.arena;
  module->before_last = 0;
  invent_functions(module);
  invent_contexts(module, &profile, root, 4);

  InlinePolicy policy = random_policy();
  InlineHost host = {module, size_of, cost, inline_call, promote, report};
  uint64_t size = module->functions[1].size,
           bisect_limit = random_below(4) ? 1000 : random_below(5);
  InlineJob job = {&policy, &host, &(Contexts){.profile = &profile}, 1, {size, 0}, bisect_limit, 0,
                   0,       {0}};
  CallSites sites = {0};
  add_calls(module, root, 0, &sites);
  uint64_t steps_before = module->inlines + module->promotions;
  inline_function(&profile.arena, &job, sites);

  assert_true(job.cap <= policy.limit_max);
  assert_true(job.cap <= policy.limit_min || job.cap <= size * policy.growth_limit);
  assert_true(!module->before_last || module->before_last < job.cap);
  assert_true(module->inlines + module->promotions - steps_before <= bisect_limit);
  profile_free(&profile);
}

TEST(only_the_last_inlinee_takes_a_function_past_its_cap) {
  Module module = {0};
  for (int round = 0; round < 3000; round++)
    check_one_function(&module);

  uint64_t done = 0;
  for (Reason reason = 0; reason_is_yes(reason); reason++)
    done += module.verdicts[reason];
  assert_int_equal(done, module.inlines + module.promotions);
  assert_true(module.inlines > 1000 && module.promotions > 1000);
  assert_true(module.verdicts[REASON_OVER_BUDGET] > 1000);
}

int main(void) {
  const struct CMUnitTest tests[] = {
      cmocka_unit_test(only_the_last_inlinee_takes_a_function_past_its_cap)};
  return cmocka_run_group_tests(tests, NULL, NULL);
}
