// Inlining, promotion, and the analyses behind them.
#include "pass/shim/shim.h"

#include <llvm/Analysis/AssumptionCache.h>
#include <llvm/Analysis/BlockFrequencyInfo.h>
#include <llvm/Analysis/InlineCost.h>
#include <llvm/Analysis/ProfileSummaryInfo.h>
#include <llvm/Analysis/TargetLibraryInfo.h>
#include <llvm/Analysis/TargetTransformInfo.h>
#include <llvm/Analysis/ValueTracking.h>
#include <llvm/IR/Module.h>
#include <llvm/Transforms/Utils/AddDiscriminators.h>
#include <llvm/Transforms/Utils/CallPromotionUtils.h>
#include <llvm/Transforms/Utils/Cloning.h>

using namespace llvm;

static ModuleAnalysisManager &manager(ShimAnalyses *analyses) {
  return *reinterpret_cast<ModuleAnalysisManager *>(analyses);
}

static FunctionAnalysisManager &manager(ShimAnalyses *analyses, Function &function) {
  return manager(analyses)
      .getResult<FunctionAnalysisManagerModuleProxy>(*function.getParent())
      .getManager();
}

template <typename Analysis> static auto &result(ShimAnalyses *analyses, Function &function) {
  return manager(analyses, function).getResult<Analysis>(function);
}

template <typename Analysis> static auto getter(ShimAnalyses *analyses) {
  return [=](Function &function) -> auto & { return result<Analysis>(analyses, function); };
}

void shim_add_discriminators(ShimAnalyses *analyses, LLVMValueRef function) {
  Function &own = *unwrap<Function>(function);
  AddDiscriminatorsPass().run(own, manager(analyses, own));
}

uint64_t shim_block_frequency(ShimAnalyses *analyses, LLVMBasicBlockRef block) {
  auto &frequencies = result<BlockFrequencyAnalysis>(analyses, *unwrap(block)->getParent());
  return frequencies.getBlockFreq(unwrap(block)).getFrequency();
}

bool shim_function_is_hot(ShimAnalyses *analyses, LLVMValueRef function) {
  Function &own = *unwrap<Function>(function);
  auto &summary = manager(analyses).getResult<ProfileSummaryAnalysis>(*own.getParent());
  return summary.isFunctionHotInCallGraph(&own, result<BlockFrequencyAnalysis>(analyses, own));
}

bool shim_can_speculate(LLVMValueRef instruction) {
  return isSafeToSpeculativelyExecute(unwrap<Instruction>(instruction));
}

bool shim_calls_builtin(ShimAnalyses *analyses, LLVMValueRef call) {
  CallBase &site = *unwrap<CallBase>(call);
  auto &library = result<TargetLibraryAnalysis>(analyses, *site.getFunction());
  LibFunc callee;
  return library.getLibFunc(site, callee) && library.has(callee);
}

uint64_t shim_alloca_bytes(LLVMValueRef alloca) {
  auto *variable = unwrap<AllocaInst>(alloca);
  std::optional<TypeSize> size =
      variable->getAllocationSize(variable->getModule()->getDataLayout());
  return size ? size->getKnownMinValue() : UINT64_MAX;
}

LLVMBasicBlockRef shim_split_block(LLVMValueRef first) {
  auto *instruction = unwrap<Instruction>(first);
  return wrap(instruction->getParent()->splitBasicBlock(instruction->getIterator()));
}

int64_t shim_case_value(LLVMValueRef choice, unsigned successor) {
  return (unwrap<SwitchInst>(choice)->case_begin() + (successor - 1))
      ->getCaseValue()
      ->getSExtValue();
}

bool shim_hints_are_marked(void) {
  return LLVM_VERSION_MAJOR >= 19;
}

LLVMValueRef shim_pointer_base(LLVMValueRef load, int64_t *offset) {
  auto *instruction = unwrap<LoadInst>(load);
  return wrap(GetPointerBaseWithConstantOffset(instruction->getPointerOperand(), *offset,
                                               instruction->getModule()->getDataLayout()));
}

uint64_t shim_summary_count(LLVMModuleRef module, uint32_t millionths) {
  std::unique_ptr<ProfileSummary> summary(
      ProfileSummary::getFromMD(unwrap(module)->getProfileSummary(false)));
  if (summary)
    for (const ProfileSummaryEntry &entry : summary->getDetailedSummary())
      if (entry.Cutoff >= millionths)
        return entry.MinCount;
  return 0;
}

void shim_refresh_summary(ShimAnalyses *analyses, LLVMModuleRef module) {
  manager(analyses).getResult<ProfileSummaryAnalysis>(*unwrap(module)).refresh();
}

LLVMValueRef shim_certain_aliasee(LLVMValueRef alias) {
  auto is_certain = [](GlobalValue *value) {
    return value && value->isDSOLocal() && !value->isWeakForLinker();
  };
  auto *aliasee = dyn_cast<Function>(unwrap<GlobalAlias>(alias)->getAliasee());
  return is_certain(unwrap<GlobalAlias>(alias)) && is_certain(aliasee) ? wrap(aliasee) : nullptr;
}

const char *shim_inline_obstacle(ShimAnalyses *analyses, LLVMValueRef call) {
  CallBase &site = *unwrap<CallBase>(call);
  Function *callee = site.getCalledFunction();
  std::optional<InlineResult> decision =
      getAttributeBasedInliningDecision(site, callee, result<TargetIRAnalysis>(analyses, *callee),
                                        getter<TargetLibraryAnalysis>(analyses));
  return decision && !decision->isSuccess() ? decision->getFailureReason() : nullptr;
}

ShimCost shim_inline_cost(ShimAnalyses *analyses, LLVMValueRef call) {
  CallBase &site = *unwrap<CallBase>(call);
  InlineParams params = getInlineParams();
  params.ComputeFullInlineCost = true; // the threshold is the caller's business
  params.AllowRecursiveCall = true;    // likewise
  InlineCost cost =
      getInlineCost(site, params, result<TargetIRAnalysis>(analyses, *site.getCalledFunction()),
                    getter<AssumptionAnalysis>(analyses), getter<TargetLibraryAnalysis>(analyses));
  return {cost.isNever() ? cost.getReason() : nullptr, cost.isAlways(),
          cost.isVariable() ? cost.getCost() : 0,
          cost.isVariable() ? cost.getStaticBonusApplied() : 0};
}

const char *shim_inline_call(ShimAnalyses *analyses, LLVMValueRef call, unsigned *moved_allocas) {
  auto assumptions = getter<AssumptionAnalysis>(analyses);
  InlineFunctionInfo info(assumptions);
  info.UpdateProfile = false;
  InlineResult outcome = InlineFunction(*unwrap<CallBase>(call), info, /*MergeAttributes=*/true);
  *moved_allocas = info.StaticAllocas.size();
  return outcome.isSuccess() ? nullptr : outcome.getFailureReason();
}

bool shim_cpu_features_fit(ShimAnalyses *analyses, LLVMValueRef caller, LLVMValueRef callee) {
  return result<TargetIRAnalysis>(analyses, *unwrap<Function>(callee))
      .areInlineCompatible(unwrap<Function>(caller), unwrap<Function>(callee));
}

const char *shim_promotion_obstacle(LLVMValueRef call, LLVMValueRef target) {
  const char *reason = "";
  bool legal = isLegalToPromote(*unwrap<CallBase>(call), unwrap<Function>(target), &reason);
  return legal ? nullptr : reason;
}

LLVMValueRef shim_promote_call(LLVMValueRef call, LLVMValueRef target, LLVMMetadataRef weights) {
  return wrap(&promoteCallWithIfThenElse(*unwrap<CallBase>(call), unwrap<Function>(target),
                                         unwrap<MDNode>(weights)));
}
