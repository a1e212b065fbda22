/* Our passes, where each goes in LLVM's pipelines, and which of LLVM's own passes they replace. */
#include "pass/instrument/coroutine_parts.h"
#include "pass/instrument/factors.h"
#include "pass/instrument/insert.h"
#include "pass/instrument/merging.h"
#include "pass/instrument/pruning.h"
#include "pass/instrument/units.h"
#include "pass/layout/sections.h"
#include "pass/lto/prelink.h"
#include "pass/report/block_counts.h"
#include "pass/report/host_names.h"
#include "pass/session/session.h"
#include "pass/transform/dispatch.h"
#include "pass/transform/merges.h"
#include "pass/transform/musttail.h"
#include "pass/transform/thunks.h"
#include "pass/transform/unsampled.h"

void out_of_memory(void) {
  shim_fatal("out of memory");
}

/* As our last pass before a link, it also leaves the module ready for that. */
static bool finish_optimizing(const PassRun *run) {
  bool is_before_link = phase_is_prelink(run->pipeline->phase);
  if (is_before_link) {
    prelink_finish(run);
    units_mark_code(run->module);
  }
  return factors_update(run) || is_before_link;
}

static bool prepare_for_codegen(const PassRun *run) {
  coroutine_parts_rename(run->module);
  /* afdo flags cannot know the target, and LLVM would try to split for any. */
  if (sections_apply_to(run->module)) {
    units_emit(run->module, run->pipeline->phase);
    sections_choose(run);
  }
  return false;
}

static const PassRow PASSES[] = {
    {"afdo-probes", AT_START, .run_on_module = insert_probes},
    {"afdo-load", AT_EARLY, .run_on_module = load_profile, .has_parameters = true},
    {"afdo-rare-calls", AT_EARLY, .run_on_module = unsampled_mark_rare_calls},
    {"afdo-musttail", AT_PEEPHOLE, .run_on_function = musttail_protect},
    {"afdo-prune", AT_PEEPHOLE, .run_on_function = pruning_prune_function},
    {"afdo-nomerge", AT_SCALAR_LATE, .run_on_function = merging_forbid},
    {"afdo-factors", AT_OPTIMIZED, .run_on_module = finish_optimizing},
    {"afdo-thunks", AT_CODEGEN, .run_on_module = thunks_insert},
    {"afdo-tag", AT_CODEGEN, .run_on_module = merging_tag_probes},
    {"afdo-sections", AT_CODEGEN, .run_on_module = prepare_for_codegen},
    {"afdo-mark", .run_on_module = insert_block_names},
    {"afdo-counts", .run_on_module = block_counts_write, .has_parameters = true},
    {"afdo-host-names", .run_on_module = host_names_write, .has_parameters = true},
};

_Static_assert(COUNT_OF(PASSES) <= MAX_PASSES, "the shim has a type for each pass");

const PassRow *pipeline_pass(unsigned index) {
  return index < COUNT_OF(PASSES) ? &PASSES[index] : NULL;
}

bool pipeline_vetoes(Pipeline *pipeline, ShimText pass, LLVMModuleRef module) {
  Str name = str_from_shim(pass);
  if (str_is(name, host_name(LLVM_PROBE_PASS)))
    return pipeline->inserts_probes;
  if (str_is(name, host_name(LLVM_FULL_UNROLL_PASS)))
    return pipeline->holding_back;
  return str_is(name, host_name(LLVM_PROMOTION_PASS)) && phase_is_link(pipeline->phase) && module &&
         session_of(&(PassRun){.module = module, .pipeline = pipeline})->expects_profile;
}

bool pipeline_improve_machine_code(LLVMValueRef function, ShimMachineCode *code) {
  bool has_copies = dispatch_duplicate(function, code);
  return merges_clone(function, code) || has_copies;
}

void pipeline_finish(Pipeline *pipeline) {
  session_close(pipeline);
}
