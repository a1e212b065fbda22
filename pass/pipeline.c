#include "pass/pipeline.h"

#include "pass/ir/ir.h"
#include "pass/ir/prof.h"
#include "pass/session/bitcode_options.h"
#include "pass/session/options.h"

/* LLVM's inliner takes a call's threshold from this attribute. Unlike an option, it leaves alone
 * the other modules of the process. */
static const char CALL_THRESHOLD[] = "function-inline-threshold";
static const char HOT_CALL_OPTION[] = "hot-callsite-threshold";

void out_of_memory(void) {
  shim_fatal("out of memory");
}

/* These hold for the whole process, so they cannot depend on one module or its profile. */
void pipeline_set_llvm_options(void) {
  /* As LLVM's flag for probes does, so that both sample the same inlining. */
  shim_set_llvm_option("inline-deferral", "true");
  /* Inferred counts are consistent, so they repay the precise frequency and layout algorithms.
   * Neither touches a function without counts. */
  shim_set_llvm_option("use-iterative-bfi-inference", "true");
  shim_set_llvm_option("enable-ext-tsp-block-placement", "true");
  shim_set_llvm_option("ext-tsp-apply-without-profile", "false");
  /* Until afdo-sections has looked at the code. In a ThinLTO link at -O0, it never does. */
  shim_suspend_splitting();
}

void pipeline_hold_back(const PassRun *run, uint64_t hot_count) {
  Pipeline *pipeline = run->pipeline;
  /* The native code of a fat object never sees a link. */
  pipeline->holding_back = phase_is_prelink(pipeline->phase) && !pipeline->fat;
  if (!pipeline->holding_back)
    return;
  bool user_decides = shim_llvm_option_is_set(HOT_CALL_OPTION);
  Arena arena = {0};
  FOR_EACH_DEFINITION (function, run->module)
    FOR_EACH_IN_FUNCTION (call, function) {
      if (!ir_is_call(call) || !prof_has_counts(call))
        continue;
      if (!user_decides && prof_call_count(&arena, call) >= hot_count)
        ir_set_call_attribute(call, CALL_THRESHOLD, "0");
      if (ir_is_indirect_call(call))
        prof_save_value_profile(call);
    }
  arena_free(&arena);
}

void pipeline_release(const PassRun *run) {
  if (!run->pipeline->holding_back)
    return;
  run->pipeline->holding_back = false;
  Arena arena = {0};
  FOR_EACH_DEFINITION (function, run->module)
    FOR_EACH_IN_FUNCTION (call, function) {
      if (!ir_is_call(call))
        continue;
      ir_set_call_attribute(call, CALL_THRESHOLD, NULL);
      prof_restore_value_profile(&arena, call);
    }
  arena_free(&arena);
}

void pipeline_restrain_call(LLVMValueRef caller, LLVMValueRef call) {
  /* The threshold of -O2. Under -Os, hot calls have no bonus to take away. */
  if (!ir_has_attribute(caller, "optsize") && !ir_has_attribute(caller, "minsize") &&
      !shim_llvm_option_is_set(HOT_CALL_OPTION))
    ir_set_call_attribute(call, CALL_THRESHOLD, "225");
}

static bool is_from_rustc(LLVMModuleRef module) {
  Arena arena = {0};
  Values producers = ir_named_metadata(&arena, module, "llvm.ident");
  Values fields = ir_operands(&arena, producers.count ? producers.items[0] : NULL);
  bool found = fields.count && str_starts_with(ir_operand_text(fields.items[0]), "rustc");
  arena_free(&arena);
  return found;
}

void pipeline_fail(const PassRun *run, const char *message) {
  if (is_from_rustc(run->module)) /* which would make a warning of an error */
    shim_fatal(message);
  shim_error(run->module, message);
  /* A linker would finish the module without its profile, and cache that for later links. */
  if (run->pipeline->phase == PHASE_THIN_BACKEND)
    shim_fatal("the link stops at this error");
}

/* Wrong options are for the pass to report. */
static bool will_load_profile(LLVMModuleRef module) {
  Arena arena = {0};
  Options options;
  Error ignored;
  bool found =
      bitcode_options_read(&arena, module).count ||
      (options_read(&arena, NULL, NULL, &options, &ignored) && options.values[OPTION_PROFILE].text);
  arena_free(&arena);
  return found;
}

bool pipeline_vetoes(const Pipeline *pipeline, ShimText pass, LLVMModuleRef module) {
  Str name = str_from_shim(pass);
  /* -fpseudo-probe-for-profiling would insert the same probes a second time. */
  if (str_is(name, "SampleProfileProbePass"))
    return pipeline->inserts_probes;
  if (str_is(name, "LoopFullUnrollPass"))
    return pipeline->holding_back;
  /* It would promote without contexts and without our checks; in a ThinLTO back end, before us. */
  return str_is(name, "PGOIndirectCallPromotion") && phase_is_link(pipeline->phase) && module &&
         will_load_profile(module);
}
