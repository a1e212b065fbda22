#include "pass/shim/shim.h"

#include <llvm/IR/DebugInfoMetadata.h>
#include <llvm/IR/DiagnosticInfo.h>
#include <llvm/IR/Module.h>

using namespace llvm;

// rustc drops the kinds of diagnostic that it does not know, and it knows this one.
static void diagnose(LLVMModuleRef module, const char *message, DiagnosticSeverity severity) {
  unwrap(module)->getContext().diagnose(
      DiagnosticInfoPGOProfile(nullptr, Twine("afdo: ") + message, severity));
}

void shim_error(LLVMModuleRef module, const char *message) {
  diagnose(module, message, DS_Error);
}

void shim_warning(LLVMModuleRef module, const char *message) {
  diagnose(module, message, DS_Warning);
}

bool shim_remarks_enabled(LLVMValueRef function, const char *pass) {
  LLVMContext &context = unwrap(function)->getContext();
  return context.getLLVMRemarkStreamer() || context.getDiagHandlerPtr()->isAnyRemarkEnabled(pass);
}

template <typename Remark> static void emit(const ShimRemark &remark) {
  Function *function = unwrap<Function>(remark.function);
  LLVMContext &context = function->getContext();
  DiagnosticLocation location = remark.location
                                    ? DiagnosticLocation(unwrap<DILocation>(remark.location))
                                    : DiagnosticLocation(function->getSubprogram());
  Remark out(remark.pass, remark.name, location, &function->getEntryBlock());
  for (const ShimRemarkPart &part : ArrayRef(remark.parts, remark.part_count))
    out << typename Remark::Argument(part.key ? part.key : "String", StringRef(part.text));
  if (remark.has_hotness && context.getDiagnosticsHotnessRequested())
    out.setHotness(remark.hotness);
  if (!remark.has_hotness || remark.hotness >= context.getDiagnosticsHotnessThreshold())
    context.diagnose(out);
}

void shim_remark(const ShimRemark *remark) {
  if (remark->missed)
    emit<OptimizationRemarkMissed>(*remark);
  else
    emit<OptimizationRemark>(*remark);
}
