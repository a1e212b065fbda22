// Mends what LLVM's printer gets wrong in split functions and in probes.
#include "pass/shim/notes.h"
#include "pass/shim/shim.h"

#include <llvm/ADT/DenseSet.h>
#include <llvm/CodeGen/AsmPrinter.h>
#include <llvm/CodeGen/AsmPrinterHandler.h>
#include <llvm/CodeGen/MachineFunction.h>
#include <llvm/CodeGen/TargetInstrInfo.h>
#include <llvm/CodeGen/TargetSubtargetInfo.h>
#include <llvm/IR/DebugInfoMetadata.h>
#include <llvm/IR/Module.h>
#include <llvm/IR/PseudoProbe.h>
#include <llvm/MC/MCStreamer.h>
#include <llvm/MC/TargetRegistry.h>

#include <mutex>

using namespace llvm;

namespace {

bool surely_has_bytes(const MachineInstr &instruction) {
  return !instruction.isMetaInstruction() && !instruction.isPseudo();
}

// The unwinder enters a landing pad at its label, so only padding belongs before that. AArch64's
// "bti" is put before LLVM's own padding, where it would not be reached.
void keep_only_padding_before(MachineInstr &label) {
  MachineBasicBlock &block = *label.getParent();
  MachineBasicBlock::iterator entry(label);
  SmallVector<MachineInstr *> code;
  for (MachineInstr &instruction : make_range(block.begin(), entry))
    if (surely_has_bytes(instruction))
      code.push_back(&instruction);
  if (code.empty())
    return;
  for (MachineInstr *instruction : drop_begin(reverse(code)))
    block.splice(std::next(entry), &block, instruction);
}

// Two things must not be at offset 0 of a piece:
// - A landing pad, as 0 stands for "no handler". LLVM overlooks one behind a block without bytes.
// - The piece's end. Its unwind entry would have the address of whatever is linked next. lld keeps
//   the first entry for an address, and the next piece could not be unwound.
void pad_pieces(MachineFunction &function) {
  const TargetInstrInfo &target = *function.getSubtarget().getInstrInfo();
  DenseSet<const MCSymbol *> pads;
  for (const LandingPadInfo &pad : function.getLandingPads())
    pads.insert(pad.LandingPadLabel);
  bool has_bytes = false;
  for (MachineBasicBlock &block : function) {
    auto label = find_if(block, [&](const MachineInstr &each) {
      return each.isEHLabel() && pads.contains(each.getOperand(0).getMCSymbol());
    });
    if (label != block.end()) {
      keep_only_padding_before(*label);
      if (!has_bytes && std::none_of(block.begin(), label, surely_has_bytes))
        target.insertNoop(block, label);
    }
    has_bytes |= any_of(block, surely_has_bytes);
    if (!block.isEndSection())
      continue;
    if (!has_bytes)
      target.insertNoop(block, block.end());
    has_bytes = false;
  }
}

// As text, a block probe is printed with its discriminator, but without the attribute that makes
// the assembler expect one. An object file gets that attribute unasked.
void announce_discriminators(MachineFunction &function) {
  enum : uint8_t { TYPE = 2, ATTRIBUTES = 3 };
  for (MachineBasicBlock &block : function)
    for (MachineInstr &probe : block) {
      if (!probe.isPseudoProbe() || !probe.getDebugLoc() ||
          !probe.getDebugLoc()->getDiscriminator() ||
          probe.getOperand(TYPE).getImm() != static_cast<int64_t>(PseudoProbeType::Block))
        continue;
      MachineOperand &attributes = probe.getOperand(ATTRIBUTES);
      attributes.setImm(attributes.getImm() |
                        static_cast<int64_t>(PseudoProbeAttributes::HasDiscriminator));
    }
}

// LLVM files each probe under its function's symbol, as a distance from the probe before it. In a
// split function that distance would cross sections, and the assembler cannot know it. The format
// already lets a record name another symbol, so here each piece is emitted under its own.
class Mender : public AsmPrinterHandler {
  AsmPrinter &printer;
  MCSymbol *whole = nullptr; // none if the module has no probes

public:
  explicit Mender(AsmPrinter &printer) : printer(printer) {}

  void beginFunction(const MachineFunction *function) override {
    if (function->hasBBSections())
      pad_pieces(const_cast<MachineFunction &>(*function));
    if (printer.OutStreamer->hasRawTextSupport() && shim_has_flow_sensitive_discriminators())
      announce_discriminators(const_cast<MachineFunction &>(*function));
    const Module *module = function->getFunction().getParent();
    whole = module->getNamedMetadata(PseudoProbeDescMetadataName) ? printer.CurrentFnSym : nullptr;
  }
  void beginBasicBlockSection(const MachineBasicBlock &block) override {
    if (whole && !block.isEntryBlock())
      printer.CurrentFnSym = block.getSymbol();
  }
  void endBasicBlockSection(const MachineBasicBlock & /*block*/) override {
    if (whole)
      printer.CurrentFnSym = whole;
  }
  void endFunction(const MachineFunction * /*function*/) override {}
  void endModule() override {}
};

// A plugin is never handed the printer, but it may take the place of the target's constructor.
enum Architecture : uint8_t { X86_64, AARCH64, ARCHITECTURE_COUNT };
Target originals[ARCHITECTURE_COUNT];

template <Architecture architecture>
AsmPrinter *make_printer(TargetMachine &machine, std::unique_ptr<MCStreamer> &&streamer) {
  AsmPrinter *printer = originals[architecture].createAsmPrinter(machine, std::move(streamer));
  if (!printer)
    return nullptr;
  printer->addAsmPrinterHandler(std::make_unique<Mender>(*printer));
  shim_print_notes(*printer);
  return printer;
}

template <Architecture architecture> void intercept(StringRef name) {
  for (const Target &target : TargetRegistry::targets()) {
    if (name != target.getName())
      continue;
    originals[architecture] = target;
    TargetRegistry::RegisterAsmPrinter(const_cast<Target &>(target), make_printer<architecture>);
  }
}

} // namespace

void shim_mend_printer(void) {
  static std::once_flag once;
  std::call_once(once, [] {
    intercept<X86_64>("x86-64");
    intercept<AARCH64>("aarch64");
  });
}

bool shim_can_split_aarch64(void) {
  return LLVM_VERSION_MAJOR >= 22;
}
