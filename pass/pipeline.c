/* What a sample-profile build changes in LLVM's pipeline, besides adding our passes. */
#include "pass/ir.h"
#include "pass/options.h"
#include "pass/plugin.h"

static const char HOT_CALL_THRESHOLD[] = "hot-callsite-threshold";

void out_of_memory(void) {
  shim_fatal("out of memory");
}

/* Wrong options are for the pass to report: it has a module to report them to. */
static bool has_profile(void) {
  Arena arena = {0};
  Options options;
  Error ignored;
  bool found =
      options_read(&arena, NULL, &options, &ignored) && options.values[OPTION_PROFILE].text;
  arena_free(&arena);
  return found;
}

void pipeline_at_start(Pipeline *pipeline) {
  pipeline->inserts_probes = true;
}

void pipeline_at_load(Pipeline *pipeline, Phase phase) {
  pipeline->phase = phase;
  pipeline->loads_profile = has_profile();
  /* Also without a profile, so that the binary to be sampled is the one that LLVM's flag gives. */
  shim_set_llvm_option("inline-deferral", "true");
  if (!pipeline->loads_profile)
    return;
  /* Inferred counts are consistent, so they repay the precise frequency and layout algorithms. */
  shim_set_llvm_option("use-iterative-bfi-inference", "true");
  shim_set_llvm_option("enable-ext-tsp-block-placement", "true");
  /* Hot calls wait for the back end, where they can be inlined with their contexts. */
  if (phase == PHASE_THIN_PRELINK)
    pipeline->holds_back_inliner = shim_set_llvm_option(HOT_CALL_THRESHOLD, "0");
}

void pipeline_at_end(Pipeline *pipeline) {
  /* The inliner has copied it by now, and the process may go on to build another pipeline. */
  if (pipeline->holds_back_inliner)
    shim_reset_llvm_option(HOT_CALL_THRESHOLD);
  pipeline->holds_back_inliner = false;
}

bool pipeline_vetoes(const Pipeline *pipeline, ShimText pass) {
  Str name = str_from_shim(pass);
  /* -fpseudo-probe-for-profiling would insert the same probes a second time. */
  if (pipeline->inserts_probes && str_is(name, "SampleProfileProbePass"))
    return true;
  if (!pipeline->loads_profile)
    return false;
  /* The back end reads the probes again, and copies of a probe only approximate their counts. */
  if (pipeline->phase == PHASE_THIN_PRELINK)
    return str_is(name, "LoopFullUnrollPass");
  /* It would run before us, and promote without contexts and without our checks. */
  return pipeline->phase == PHASE_THIN_BACKEND && str_is(name, "PGOIndirectCallPromotion");
}
