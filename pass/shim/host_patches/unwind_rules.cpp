// Gives each block its unwind rules in the functions where LLVM's own pass for that would not.
//
// Directives such as .cfi_offset hold for whatever code follows them in memory, so a block that has
// been moved needs its rules stated again. For AArch64 and RISC-V, LLVM's cfi-fixup does that. But
// it expects one prologue, ahead of all code that has a frame, and nothing keeps a profile's layout
// to that. An exception from a block before the prologue sends the unwinder round in circles.
//
// The rules of a block are those left by the directives on any path to it from the entry. So the
// first rules are remembered before they change. A block that inherits other rules than its own
// restores those, and repeats the directives of one path:
//
//     before:  .cfi_remember_state
//              .cfi_def_cfa w29, 48        ; repeated
//              bl   may_throw
//     leaf:    .cfi_restore_state
//              ret
//     framed:  stp  x29, x30, [sp, #-48]!
//              .cfi_remember_state
//              .cfi_def_cfa w29, 48
//              b    before
#include "pass/shim/host_patches/machine_passes.h"
#include "pass/shim/host_patches/table.h"

#include <llvm/CodeGen/MachineInstrBuilder.h>
#include <llvm/CodeGen/TargetFrameLowering.h>
#include <llvm/CodeGen/TargetInstrInfo.h>
#include <llvm/CodeGen/TargetSubtargetInfo.h>
#include <llvm/MC/MCDwarf.h>
#include <llvm/Target/TargetMachine.h>

using namespace llvm;

namespace {

// The directives of one block, after those that hold on entering it. NULL stands for a function's
// first rules.
struct Rules {
  const Rules *earlier = nullptr;
  SmallVector<unsigned> directives; // indexes into the function's list
  bool is_prologue = false;
};

struct BlockRules {
  bool is_reached = false;
  Rules own;

  const Rules *on_entry() const { return own.earlier; }
  const Rules *on_exit() const { return own.directives.empty() ? own.earlier : &own; }
};

// By the blocks' numbers.
using FunctionRules = std::vector<BlockRules>;

FunctionRules follow_paths(const MachineFunction &function) {
  FunctionRules rules(function.getNumBlockIDs());
  SmallVector<const MachineBasicBlock *> queue{&function.front()};
  rules[function.front().getNumber()].is_reached = true;
  for (size_t next = 0; next < queue.size(); next++) {
    BlockRules &block = rules[queue[next]->getNumber()];
    for (const MachineInstr &instruction : queue[next]->instrs())
      if (instruction.isCFIInstruction()) {
        block.own.directives.push_back(instruction.getOperand(0).getCFIIndex());
        block.own.is_prologue |= instruction.getFlag(MachineInstr::FrameSetup);
      }
    for (const MachineBasicBlock *successor : queue[next]->successors())
      if (!std::exchange(rules[successor->getNumber()].is_reached, true)) {
        rules[successor->getNumber()].own.earlier = block.on_exit();
        queue.push_back(successor);
      }
  }
  return rules;
}

// Where the tables only serve exceptions, LLVM gives a whole piece the rules of its first block.
bool llvm_copes_with_pieces([[maybe_unused]] MachineFunction &function) {
#if LLVM_VERSION_MAJOR >= 22
  return function.getSubtarget().getFrameLowering()->enableFullCFIFixup(function);
#else
  return false;
#endif
}

// LLVM's tables are smaller, so it keeps the functions that have the shape it expects: a prologue
// in one block, before any block that depends on it, and epilogues in one block each.
bool llvm_copes(MachineFunction &function, const FunctionRules &rules) {
  if (!function.front().sameSection(&function.back()) && !llvm_copes_with_pieces(function))
    return false;
  const Rules *prologue = nullptr;
  for (const MachineBasicBlock &block : function) {
    const Rules &own = rules[block.getNumber()].own;
    bool is_epilogue = !own.is_prologue && own.earlier == prologue;
    if (prologue ? !own.directives.empty() && !is_epilogue : own.earlier != nullptr)
      return false;
    if (own.is_prologue)
      prologue = &own;
  }
  return true;
}

void append_path(SmallVector<unsigned> &directives, const Rules *rules) {
  if (!rules)
    return;
  append_path(directives, rules->earlier);
  directives.append(rules->directives);
}

void insert(MachineBasicBlock &block, MachineBasicBlock::iterator before, unsigned directive) {
  const TargetInstrInfo &target = *block.getParent()->getSubtarget().getInstrInfo();
  BuildMI(block, before, DebugLoc(), target.get(TargetOpcode::CFI_INSTRUCTION))
      .addCFIIndex(directive);
}

void restate_rules(MachineFunction &function, const FunctionRules &rules) {
  unsigned remember = function.addFrameInst(MCCFIInstruction::createRememberState(nullptr));
  unsigned restore = function.addFrameInst(MCCFIInstruction::createRestoreState(nullptr));
  const Rules *inherited = nullptr;
  const MachineBasicBlock *previous = &function.front();
  for (MachineBasicBlock &block : function) {
    const BlockRules &own = rules[block.getNumber()];
    if (!own.is_reached)
      continue;
    if (!block.sameSection(std::exchange(previous, &block)))
      inherited = nullptr;
    if (!own.on_entry() && own.on_exit())
      insert(block, find_if(block, std::mem_fn(&MachineInstr::isCFIInstruction)), remember);
    SmallVector<unsigned> directives;
    if (inherited != own.on_entry()) {
      directives.append(inherited != nullptr, restore);
      directives.append(own.on_entry() != nullptr, remember);
      append_path(directives, own.on_entry());
    }
    for (unsigned directive : reverse(directives))
      insert(block, block.begin(), directive);
    inherited = own.on_exit();
  }
}

// LLVM's pass does nothing where it finds no prologue.
void hide_prologue(MachineFunction &function) {
  for (MachineBasicBlock &block : function)
    for (MachineInstr &instruction : block.instrs())
      if (instruction.isCFIInstruction())
        instruction.clearFlag(MachineInstr::FrameSetup);
}

} // namespace

bool run_unwind_pass(MachineFunction &function, LazyMachineBlockFrequencyInfoPass & /*unused*/) {
  // The directive for a return address that is signed with the pc holds only where it stands.
  if (!function.getTarget().Options.EnableCFIFixup || function.empty() ||
      function.getFunction().hasFnAttribute(host_name(ATTR_SIGN_WITH_PC)))
    return false;
  FunctionRules rules = follow_paths(function);
  if (llvm_copes(function, rules))
    return false;
  restate_rules(function, rules);
  hide_prologue(function);
  return true;
}
