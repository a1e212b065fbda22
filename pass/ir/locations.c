#include "pass/ir/locations.h"

#include "probes/discriminator.h"

static const char VERSION_FLAG[] = "Debug Info Version";

static bool has_debug_info(LLVMModuleRef module) {
  return LLVMGetNamedMetadataNumOperands(module, "llvm.dbg.cu") != 0;
}

static void describe_function(LLVMDIBuilderRef builder, LLVMMetadataRef file,
                              LLVMValueRef function) {
  Str name = ir_name(function);
  LLVMMetadataRef type = LLVMDIBuilderCreateSubroutineType(builder, file, NULL, 0, LLVMDIFlagZero);
  LLVMMetadataRef subprogram =
      LLVMDIBuilderCreateFunction(builder, file, name.data, name.length, "", 0, file, 0, type,
                                  ir_is_local(function), true, 0, LLVMDIFlagZero, true);
  LLVMSetSubprogram(function, subprogram);
  LLVMMetadataRef location =
      LLVMDIBuilderCreateDebugLocation(ir_context(function), 0, 0, subprogram, NULL);
  FOR_EACH_IN_FUNCTION (instruction, function)
    if (!LLVMIsAAllocaInst(instruction) && !LLVMIsAPHINode(instruction))
      LLVMInstructionSetDebugLoc(instruction, location);
}

void locations_supply(LLVMModuleRef module) {
  if (has_debug_info(module))
    return;
  LLVMContextRef context = LLVMGetModuleContext(module);
  if (!LLVMGetModuleFlag(module, VERSION_FLAG, sizeof VERSION_FLAG - 1))
    LLVMAddModuleFlag(module, LLVMModuleFlagBehaviorWarning, VERSION_FLAG, sizeof VERSION_FLAG - 1,
                      ir_metadata_number(context, 32, LLVMDebugMetadataVersion()));
  Str source = ir_source_file(module);
  source = source.length ? source : str_from("-");
  LLVMDIBuilderRef builder = LLVMCreateDIBuilder(module);
  LLVMMetadataRef file = LLVMDIBuilderCreateFile(builder, source.data, source.length, "", 0);
  LLVMDIBuilderCreateCompileUnit(builder, LLVMDWARFSourceLanguageC, file, "", 0, true, "", 0, 0, "",
                                 0, LLVMDWARFEmissionNone, 0, false, false, "", 0, "", 0);
  FOR_EACH_DEFINITION (function, module)
    describe_function(builder, file, function);
  LLVMDIBuilderFinalize(builder);
  LLVMDisposeDIBuilder(builder);
}

bool locations_have_lines(LLVMModuleRef module) {
  bool has_functions = false;
  FOR_EACH_DEFINITION (function, module) {
    has_functions = true;
    if (LLVMGetSubprogram(function) && LLVMDISubprogramGetLine(LLVMGetSubprogram(function)))
      return true;
  }
  return !has_functions;
}

bool locations_have_discriminators(LLVMModuleRef module) {
  FOR_EACH_DEFINITION (function, module)
    FOR_EACH_IN_FUNCTION (instruction, function) {
      LLVMMetadataRef location = LLVMInstructionGetDebugLoc(instruction);
      if (location && shim_base_discriminator(location))
        return true;
    }
  return false;
}

void locations_mark_front_end_calls(LLVMModuleRef module) {
  uint32_t mark = discriminator_encode((Probe){FRONT_END_CALL_ID, PROBE_DIRECT_CALL, 1}, 0);
  FOR_EACH_DEFINITION (function, module)
    FOR_EACH_IN_FUNCTION (instruction, function) {
      LLVMMetadataRef call = LLVMInstructionGetDebugLoc(instruction);
      while (call && (call = LLVMDILocationGetInlinedAt(call)))
        if (shim_discriminator(call) != mark)
          shim_set_discriminator(call, mark);
    }
}
