// What LLVM's analyses know of a loop.
#include "pass/shim/shim.h"

#include <llvm/Analysis/AssumptionCache.h>
#include <llvm/Analysis/Loads.h>
#include <llvm/Analysis/LoopAccessAnalysis.h>
#include <llvm/Analysis/LoopInfo.h>
#include <llvm/Analysis/ScalarEvolution.h>
#include <llvm/Analysis/TargetLibraryInfo.h>
#include <llvm/Analysis/VectorUtils.h>
#include <llvm/IR/Dominators.h>
#include <llvm/Transforms/Utils/LoopUtils.h>

using namespace llvm;

static FunctionAnalysisManager &manager(ShimFunctionAnalyses *analyses) {
  return *reinterpret_cast<FunctionAnalysisManager *>(analyses);
}

static Loop &own(const ShimLoop *loop) {
  return *static_cast<Loop *>(loop->handle);
}

template <typename Analysis> static auto &result(const ShimLoop *loop) {
  return manager(loop->analyses).getResult<Analysis>(*own(loop).getHeader()->getParent());
}

bool shim_innermost_loop(ShimFunctionAnalyses *analyses, LLVMBasicBlockRef header, ShimLoop *loop) {
  BasicBlock *block = unwrap(header);
  Loop *found = manager(analyses).getResult<LoopAnalysis>(*block->getParent()).getLoopFor(block);
  if (!found || found->getHeader() != block || !found->isInnermost() || !found->getLoopLatch() ||
      !found->getLoopPredecessor())
    return false;
  *loop = {analyses, found, reinterpret_cast<const LLVMBasicBlockRef *>(found->getBlocks().data()),
           found->getNumBlocks()};
  return true;
}

bool shim_loop_contains(const ShimLoop *loop, LLVMBasicBlockRef block) {
  return own(loop).contains(unwrap(block));
}

bool shim_loop_always_runs(const ShimLoop *loop, LLVMBasicBlockRef block) {
  return result<DominatorTreeAnalysis>(loop).dominates(unwrap(block), own(loop).getLoopLatch());
}

bool shim_loop_forbids_vectors(const ShimLoop *loop) {
  return hasVectorizeTransformation(&own(loop)) & TM_Disable;
}

bool shim_loop_demands_vectors(const ShimLoop *loop) {
  return hasVectorizeTransformation(&own(loop)) & TM_Enable;
}

bool shim_loop_has_trip_count(const ShimLoop *loop) {
  PredicatedScalarEvolution evolution(result<ScalarEvolutionAnalysis>(loop), own(loop));
  return !isa<SCEVCouldNotCompute>(evolution.getBackedgeTakenCount());
}

bool shim_loop_has_induction(const ShimLoop *loop, LLVMValueRef phi) {
  PredicatedScalarEvolution evolution(result<ScalarEvolutionAnalysis>(loop), own(loop));
  return evolution.getSE()->isSCEVable(unwrap(phi)->getType()) &&
         evolution.getAsAddRec(unwrap(phi));
}

bool shim_loop_can_read_ahead(const ShimLoop *loop, LLVMValueRef load) {
  return LLVM_VERSION_MAJOR >= 21 &&
         isDereferenceableAndAlignedInLoop(
             unwrap<LoadInst>(load), &own(loop), result<ScalarEvolutionAnalysis>(loop),
             result<DominatorTreeAnalysis>(loop), &result<AssumptionAnalysis>(loop));
}

bool shim_loop_can_widen_accesses(const ShimLoop *loop) {
  bool can = result<LoopAccessAnalysis>(loop).getInfo(own(loop)).canVectorizeMemory();
  // The passes that follow are not written to keep this analysis up to date.
  PreservedAnalyses kept = PreservedAnalyses::all();
  kept.abandon<LoopAccessAnalysis>();
  manager(loop->analyses).invalidate(*own(loop).getHeader()->getParent(), kept);
  return can;
}

bool shim_loop_can_widen_call(const ShimLoop *loop, LLVMValueRef call) {
  auto *site = unwrap<CallInst>(call);
  const TargetLibraryInfo &library = result<TargetLibraryAnalysis>(loop);
  const Function *callee = site->getCalledFunction();
  return getVectorIntrinsicIDForCall(site, &library) != Intrinsic::not_intrinsic ||
         (callee && library.isFunctionVectorizable(callee->getName()));
}
