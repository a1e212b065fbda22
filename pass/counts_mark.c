/* The afdo-mark pass. It stands in for afdo-probes where the counts of several profiles are to be
 * compared: the blocks get their probes, as names, even if the profile is line-based. */
#include "pass/ir/descriptors.h"
#include "pass/plugin.h"

typedef struct Call {
  LLVMValueRef instruction;
  LLVMMetadataRef location;
} Call;

/* A call's probe would take the place of its discriminator, by which the profile knows it. */
static void probe_blocks_only(const PassRun *run) {
  Arena arena = {0};
  VEC(Call) calls = {0};
  FOR_EACH_DEFINITION (function, run->module)
    FOR_EACH_IN_FUNCTION (call, function)
      if (ir_is_call(call))
        vec_push(&arena, &calls, (Call){call, LLVMInstructionGetDebugLoc(call)});
  insert_probes(run);
  for (uint32_t i = 0; i < calls.count; i++)
    LLVMInstructionSetDebugLoc(calls.items[i].instruction, calls.items[i].location);
  arena_free(&arena);
}

bool insert_block_names(const PassRun *run) {
  if (descriptors_exist(run->module)) {
    shim_error(run->module, "it has probes already, so it is not as the front end made it; "
                            "compile with -Xclang -disable-llvm-passes");
    return false;
  }
  PassRun in_pipeline = *run;
  in_pipeline.parameters = NULL;
  insert_probes(&in_pipeline);
  if (!descriptors_exist(run->module))
    probe_blocks_only(run);
  /* What clang would add for LLVM's own loader, which otherwise passes over a function, and drops
   * the suffix of a static one. */
  FOR_EACH_DEFINITION (function, run->module) {
    LLVMAddTargetDependentFunctionAttr(function, "use-sample-profile", "");
    LLVMAddTargetDependentFunctionAttr(function, "sample-profile-suffix-elision-policy",
                                       "selected");
  }
  return true;
}
