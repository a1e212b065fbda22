// Gives the plugin a pass in the code generator, just before LLVM's own splitter would run.
#include "pass/shim/host_patches/table.h"
#include "pass/shim/machine_code.h"

#include <llvm/CodeGen/BasicBlockSectionUtils.h>
#include <llvm/CodeGen/LazyMachineBlockFrequencyInfo.h>
#include <llvm/CodeGen/MachineFunctionPass.h>
#include <llvm/CodeGen/TargetInstrInfo.h>
#include <llvm/CodeGen/TargetSubtargetInfo.h>
#include <llvm/IR/DebugInfoMetadata.h>
#include <llvm/IR/LegacyPassManagers.h>
#include <llvm/InitializePasses.h>
#include <llvm/PassInfo.h>
#include <llvm/PassRegistry.h>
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

// LLVM 19 lets no plugin add a pass here. But it makes some of its own through their entries in the
// registry, so ours takes over such an entry, and schedules the true pass ahead of itself.
PassInfo::NormalCtor_t make_displaced_pass; // written once, before any pass runs

struct ArrangePass : MachineFunctionPass {
  static inline char identity;

  ArrangePass() : MachineFunctionPass(identity) {}

  StringRef getPassName() const override { return "afdo-arrange"; }

  void preparePassManager(PMStack &managers) override {
    managers.top()->getTopLevelManager()->schedulePass(make_displaced_pass());
  }

protected:
  void getAnalysisUsage(AnalysisUsage &usage) const override {
    usage.addRequired<LazyMachineBlockFrequencyInfoPass>();
    MachineFunctionPass::getAnalysisUsage(usage);
  }

  bool runOnMachineFunction(MachineFunction &function) override {
    // A function can be arranged only once, and a partition of a full link has a new target.
    if (!function.getFunction().hasFnAttribute(ARRANGE_MARK) || function.empty() ||
        function.getTarget().Options.EnableMachineFunctionSplitter)
      return false;
    ShimMachineFunction code(function, getAnalysis<LazyMachineBlockFrequencyInfoPass>());
    number_blocks(code);
    arrange_blocks(wrap(&function.getFunction()), &code);
    return code.is_arranged;
  }
};

const PassInfo *displaced_pass() {
  PassRegistry &registry = *PassRegistry::getPassRegistry();
  initializeCodeGen(registry);
  return registry.getPassInfo(StringRef(host_name(LLVM_PASS_BEFORE_SPLITTING)));
}

TargetOptions &options_of(ShimTarget *target) {
  return reinterpret_cast<TargetMachine *>(target)->Options;
}

} // namespace

void shim_add_machine_pass(void) {
  if (const PassInfo *entry = displaced_pass()) {
    make_displaced_pass = entry->getNormalCtor();
    const_cast<PassInfo *>(entry)->setNormalCtor([]() -> Pass * { return new ArrangePass; });
  }
}

bool shim_machine_pass_exists(void) {
  return displaced_pass();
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
          code->can_split && code->target.isMBBSafeToSplitToCold(own),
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

bool shim_take_over_splitting(ShimTarget *target) {
  if (!target || !options_of(target).EnableMachineFunctionSplitter)
    return false;
  options_of(target).EnableMachineFunctionSplitter = false;
  return true;
}

bool shim_wants_block_sections(ShimTarget *target) {
  return target && (options_of(target).BBSections == BasicBlockSection::All ||
                    options_of(target).BBSections == BasicBlockSection::List);
}

bool shim_wants_block_map(ShimTarget *target) {
  return target && options_of(target).BBAddrMap;
}

ShimText shim_section_list(ShimTarget *target) {
  const MemoryBuffer *list = target ? options_of(target).BBSectionsFuncListBuf.get() : nullptr;
  return list ? ShimText{list->getBufferStart(), list->getBufferSize()} : ShimText{"", 0};
}
