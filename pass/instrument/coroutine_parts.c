#include "pass/instrument/coroutine_parts.h"

#include "pass/ir/descriptors.h"
#include "profile/stale/coroutines.h"

/* A part may have been inlined, and be left only as a frame. */
static void rename_frames(LLVMMetadataRef location) {
  for (; location; location = LLVMDILocationGetInlinedAt(location)) {
    LLVMMetadataRef subprogram = shim_location_subprogram(location);
    Str coroutine = coroutine_of_part(str_from_shim(shim_linkage_name(subprogram)));
    if (coroutine.length)
      shim_set_linkage_name(subprogram, str_to_shim(coroutine));
  }
}

void coroutine_parts_rename(LLVMModuleRef module) {
  if (!shim_probes_name_coroutine_parts() || !descriptors_exist(module))
    return;
  FOR_EACH_DEFINITION (function, module)
    FOR_EACH_IN_FUNCTION (instruction, function)
      if (LLVMIsACallInst(instruction) || LLVMIsAInvokeInst(instruction))
        rename_frames(LLVMInstructionGetDebugLoc(instruction));
}
