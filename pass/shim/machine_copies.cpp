// The means to copy machine blocks.
#include "pass/plugin.h"
#include "pass/shim/host_patches/machine_passes.h"

#include <llvm/CodeGen/TargetInstrInfo.h>
#include <llvm/CodeGen/TargetSubtargetInfo.h>

using namespace llvm;

struct ShimMachineCode {
  MachineFunction &function;
  LazyMachineBlockFrequencyInfoPass &frequencies;
  DenseMap<const MachineBasicBlock *, uint64_t> counts; // empty until they are asked for
};

namespace {

MachineBasicBlock *unwrap(ShimMachineBlock *block) {
  return reinterpret_cast<MachineBasicBlock *>(block);
}

ShimMachineBlock *wrap(MachineBasicBlock *block) {
  return reinterpret_cast<ShimMachineBlock *>(block);
}

uint64_t count_of(ShimMachineCode &code, const MachineBasicBlock &block) {
  if (code.counts.empty()) {
    auto &frequencies = code.frequencies.getBFI();
    for (const MachineBasicBlock &each : code.function)
      code.counts[&each] = frequencies.getBlockProfileCount(&each).value_or(0);
  }
  return code.counts.lookup(&block);
}

// LLVM mends the unwind rules around an epilogue later, wherever it lies.
bool can_copy(const MachineInstr &instruction) {
  if (instruction.isCFIInstruction())
    return instruction.getFlag(MachineInstr::FrameDestroy);
  return !instruction.isNotDuplicable() && !instruction.isConvergent() && !instruction.isCall() &&
         !instruction.isInlineAsm() && !instruction.isLabel() && !instruction.isBundle() &&
         !instruction.getPreInstrSymbol() && !instruction.getPostInstrSymbol() &&
         !instruction.getFlag(MachineInstr::FrameSetup);
}

// Its jumps are all explicit, so it can lie anywhere.
MachineBasicBlock *copy_after(MachineBasicBlock &place, MachineBasicBlock &original) {
  MachineFunction &function = *original.getParent();
  const TargetInstrInfo &target = *function.getSubtarget().getInstrInfo();
  MachineBasicBlock *fall = original.getLogicalFallThrough();
  MachineBasicBlock *copy = function.CreateMachineBasicBlock(original.getBasicBlock());
  function.insert(std::next(place.getIterator()), copy);
  copy->setCallFrameSize(original.getCallFrameSize());
  for (const MachineBasicBlock::RegisterMaskPair &live : original.liveins())
    copy->addLiveIn(live);
  for (const MachineInstr &instruction : original)
    target.duplicate(*copy, copy->end(), instruction);
  for (auto successor = original.succ_begin(); successor != original.succ_end(); ++successor)
    copy->copySuccessor(&original, successor);
  if (fall)
    target.insertUnconditionalBranch(*copy, fall, original.findBranchDebugLoc());
  return copy;
}

} // namespace

bool run_copy_pass(MachineFunction &function, LazyMachineBlockFrequencyInfoPass &frequencies) {
  ShimMachineCode code{function, frequencies, decltype(code.counts)()};
  return pipeline_improve_machine_code(llvm::wrap(&function.getFunction()), &code);
}

ShimMachineBlock *shim_machine_next(ShimMachineCode *code, ShimMachineBlock *after) {
  return wrap(after ? unwrap(after)->getNextNode() : &code->function.front());
}

ShimBlockFacts shim_machine_facts(ShimMachineCode *code, ShimMachineBlock *handle) {
  MachineBasicBlock &block = *unwrap(handle);
  ShimBlockFacts facts{};
  facts.count = count_of(*code, block);
  // An asm goto may both jump and fall to a block. That is one edge, which a copy would take over.
  facts.can_copy =
      !block.isEHPad() && !block.isInlineAsmBrIndirectTarget() && all_of(block, can_copy);
  facts.size = count_if(block, [](const MachineInstr &instruction) {
    return !instruction.isMetaInstruction() && !instruction.isPseudoProbe() &&
           !instruction.isUnconditionalBranch();
  });
  facts.returns = block.isReturnBlock() && block.succ_empty();
  if (!block.empty() && block.back().isIndirectBranch() && !block.back().isCall())
    facts.indirect_targets = block.succ_size();

  MachineBasicBlock *first = nullptr, *second = nullptr;
  SmallVector<MachineOperand, 4> condition;
  if (code->function.getSubtarget().getInstrInfo()->analyzeBranch(block, first, second, condition))
    return facts;
  auto edge_to = [&](MachineBasicBlock *next) -> ShimMachineEdge {
    auto successor = find(block.successors(), next);
    if (successor == block.succ_end())
      return {};
    return {wrap(next), block.getSuccProbability(successor).scale(facts.count)};
  };
  facts.branch = edge_to(condition.empty() ? nullptr : first);
  facts.jump = edge_to(condition.empty() ? first : second);
  facts.fall = edge_to(block.getLogicalFallThrough());
  return facts;
}

void shim_machine_copy_path(ShimMachineCode *code, ShimMachineBlock *from,
                            ShimMachineBlock *const *path, size_t length) {
  MachineBasicBlock *last = unwrap(from);
  for (ShimMachineBlock *original : ArrayRef(path, length)) {
    MachineBasicBlock *copy = copy_after(*last, *unwrap(original));
    last->ReplaceUsesOfBlockWith(unwrap(original), copy);
    last->updateTerminator(nullptr);
    last = copy;
  }
  if (!last->succ_empty() && !last->back().isIndirectBranch())
    last->updateTerminator(nullptr);
  for (ShimMachineBlock *original : ArrayRef(path, length)) {
    MachineBasicBlock *block = unwrap(original);
    if (!block->pred_empty() || block->hasAddressTaken())
      break;
    while (!block->succ_empty())
      block->removeSuccessor(block->succ_begin());
    code->counts.erase(block);
    block->eraseFromParent();
  }
}
