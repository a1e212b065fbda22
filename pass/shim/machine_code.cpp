// The means to read a function's machine blocks, order them and split them.
#include "pass/shim/machine_code.h"

#include "pass/shim/host_patches/machine_passes.h"
#include "pass/shim/host_patches/table.h"

#include <llvm/CodeGen/BasicBlockSectionUtils.h>
#include <llvm/CodeGen/MachineRegisterInfo.h>
#include <llvm/CodeGen/TargetInstrInfo.h>
#include <llvm/CodeGen/TargetSubtargetInfo.h>
#include <llvm/IR/DebugInfoMetadata.h>
#include <llvm/Support/MemoryBuffer.h>
#include <llvm/Target/TargetMachine.h>

using namespace llvm;

struct ShimMachineFunction {
  MachineFunction &function;
  const TargetInstrInfo &target;
  LazyMachineBlockFrequencyInfoPass &lazy_frequencies;
  const MachineBlockFrequencyInfo *frequencies = nullptr; // once they are needed
  bool can_split, is_arranged = false;
  std::vector<MachineBasicBlock *> blocks;
  std::vector<SmallVector<uint32_t, 2>> successors;

  ShimMachineFunction(MachineFunction &function, LazyMachineBlockFrequencyInfoPass &frequencies)
      : function(function), target(*function.getSubtarget().getInstrInfo()),
        lazy_frequencies(frequencies), can_split(target.isFunctionSafeToSplit(function)) {}
};

namespace {

void number_blocks(ShimMachineFunction &code) {
  DenseMap<const MachineBasicBlock *, uint32_t> numbers;
  for (MachineBasicBlock &block : code.function) {
    numbers[&block] = code.blocks.size();
    code.blocks.push_back(&block);
  }
  for (const MachineBasicBlock &block : code.function) {
    auto &successors = code.successors.emplace_back();
    for (const MachineBasicBlock *successor : block.successors())
      successors.push_back(numbers[successor]);
  }
}

ShimRole role_of(const MachineInstr &instruction, const TargetInstrInfo &target) {
  if (instruction.isConditionalBranch())
    return SHIM_CONDITIONAL_BRANCH;
  if (instruction.isUnconditionalBranch())
    return SHIM_JUMP;
  int slot;
  bool is_move = instruction.isMoveReg() || target.isLoadFromStackSlotPostFE(instruction, slot) ||
                 target.isStoreToStackSlotPostFE(instruction, slot);
  return is_move ? SHIM_MOVE : SHIM_WORK;
}

StringRef callee_of(const MachineInstr &instruction) {
  if (instruction.isCall())
    for (const MachineOperand &operand : instruction.operands()) {
      if (operand.isGlobal())
        return operand.getGlobal()->getName();
      if (operand.isSymbol())
        return operand.getSymbolName();
    }
  return "";
}

// On AArch64, a linker may take x16 to lengthen a branch. Where that is in use, LLVM comes back
// from a cold piece through another register, and forgets the landing pad that BTI then needs.
bool can_branch_back(const MachineBasicBlock &block) {
  const MachineFunction &function = *block.getParent();
  if (!function.getFunction().hasFnAttribute(host_name(ATTR_BRANCH_TARGETS)))
    return true;
  enum : uint8_t { DWARF_X16 = 16 };
  const TargetRegisterInfo &registers = *function.getSubtarget().getRegisterInfo();
  MCRegister x16 = registers.getLLVMRegNum(DWARF_X16, false).value_or(0);
  for (const MachineBasicBlock *successor : block.successors())
    if (function.getRegInfo().isReserved(x16) ||
        any_of(successor->liveins(),
               [&](const auto &live) { return registers.regsOverlap(live.PhysReg, x16); }))
      return false;
  return true;
}

TargetOptions &options_of(ShimTarget *target) {
  return reinterpret_cast<TargetMachine *>(target)->Options;
}

} // namespace

bool run_arrange_pass(MachineFunction &function, LazyMachineBlockFrequencyInfoPass &frequencies) {
  // A function can be arranged only once, and a partition of a full link has a new target.
  if (!function.getFunction().hasFnAttribute(ARRANGE_MARK) || function.empty() ||
      function.getTarget().Options.EnableMachineFunctionSplitter)
    return false;
  ShimMachineFunction code(function, frequencies);
  number_blocks(code);
  arrange_blocks(wrap(&function.getFunction()), &code);
  return code.is_arranged;
}

uint32_t shim_block_count(const ShimMachineFunction *code) {
  return code->blocks.size();
}

ShimBlock shim_block(ShimMachineFunction *code, uint32_t block) {
  const MachineBasicBlock &own = *code->blocks[block];
  if (!code->frequencies && code->function.getFunction().hasProfileData())
    code->frequencies = &code->lazy_frequencies.getBFI();
  return {own.getBBID() ? own.getBBID()->BaseID : 0,
          code->frequencies ? code->frequencies->getBlockProfileCount(&own).value_or(0) : 0,
          own.isEHPad(),
          code->can_split && code->target.isMBBSafeToSplitToCold(own) && can_branch_back(own),
          code->successors[block].data(),
          static_cast<uint32_t>(code->successors[block].size())};
}

void shim_visit_instructions(const ShimMachineFunction *code, uint32_t block,
                             void (*visit)(void *self, const ShimInstruction *instruction),
                             void *self) {
  for (const MachineInstr &instruction : *code->blocks[block]) {
    if (instruction.isMetaInstruction() || instruction.isPseudoProbe())
      continue;
    StringRef opcode = code->target.getName(instruction.getOpcode());
    StringRef callee = callee_of(instruction);
    ShimInstruction seen{role_of(instruction, code->target),
                         {opcode.begin(), opcode.size()},
                         {callee.begin(), callee.size()},
                         wrap(instruction.getDebugLoc().get())};
    visit(self, &seen);
  }
}

void shim_arrange(ShimMachineFunction *code, const uint32_t *order, uint32_t kept) {
  MachineFunction &function = code->function;
  DenseMap<const MachineBasicBlock *, uint32_t> places;
  for (uint32_t place = 0; place < code->blocks.size(); place++) {
    MachineBasicBlock *block = code->blocks[order[place]];
    places[block] = place;
    if (place >= kept)
      block->setSectionID(MBBSectionID::ColdSectionID);
  }
  function.setBBSectionsType(BasicBlockSection::Preset);
  sortBasicBlocksAndUpdateBranches(function,
                                   [&](const MachineBasicBlock &a, const MachineBasicBlock &b) {
                                     return places.lookup(&a) < places.lookup(&b);
                                   });
  function.RenumberBlocks(); // LLVM's later passes take the numbers for the order
  avoidZeroOffsetLandingPad(function);
  code->is_arranged = true;
}

bool shim_can_split_aarch64(ShimTarget *target) {
  return LLVM_VERSION_MAJOR >= 22 &&
         (!target || reinterpret_cast<TargetMachine *>(target)->getCodeModel() == CodeModel::Small);
}

bool shim_take_over_splitting(ShimTarget *target) {
  if (!target || !options_of(target).EnableMachineFunctionSplitter)
    return false;
  options_of(target).EnableMachineFunctionSplitter = false;
  return true;
}

bool shim_wants_block_sections(ShimTarget *target) {
  return target && options_of(target).BBSections != BasicBlockSection::None;
}

bool shim_wants_block_map([[maybe_unused]] ShimTarget *target) {
#if LLVM_VERSION_MAJOR >= 19
  return target && options_of(target).BBAddrMap;
#else
  return false;
#endif
}

ShimText shim_section_list(ShimTarget *target) {
  const MemoryBuffer *list = target ? options_of(target).BBSectionsFuncListBuf.get() : nullptr;
  return list ? ShimText{list->getBufferStart(), list->getBufferSize()} : ShimText{"", 0};
}
