// LLVM files each probe under its function's symbol, as a distance from the probe before it. In a
// split function that distance would cross sections, and the assembler cannot know it. The format
// already lets a record name another symbol, so here each piece is emitted under its own.
#include "pass/shim/shim.h"

#include <llvm/CodeGen/AsmPrinter.h>
#include <llvm/CodeGen/AsmPrinterHandler.h>
#include <llvm/CodeGen/MachineFunction.h>
#include <llvm/CodeGen/TargetInstrInfo.h>
#include <llvm/CodeGen/TargetSubtargetInfo.h>
#include <llvm/IR/Module.h>
#include <llvm/IR/PseudoProbe.h>
#include <llvm/MC/MCStreamer.h>
#include <llvm/MC/TargetRegistry.h>

#include <mutex>

using namespace llvm;

namespace {

// A piece of only unreachable blocks has no bytes, so its unwind entry has the address of whatever
// is linked next. lld keeps the first entry for an address, and the next piece cannot be unwound.
void fill_empty_pieces(MachineFunction &function) {
  bool has_code = false;
  for (MachineBasicBlock &block : function) {
    has_code |= any_of(block, [](const MachineInstr &instruction) {
      return !instruction.isMetaInstruction() && !instruction.isInlineAsm();
    });
    if (!block.isEndSection())
      continue;
    if (!has_code)
      function.getSubtarget().getInstrInfo()->insertNoop(block, block.end());
    has_code = false;
  }
}

class PieceSymbols : public AsmPrinterHandler {
  AsmPrinter &printer;
  MCSymbol *whole = nullptr; // none if the module has no probes

public:
  explicit PieceSymbols(AsmPrinter &printer) : printer(printer) {}

  void beginFunction(const MachineFunction *function) override {
    if (function->hasBBSections())
      fill_empty_pieces(const_cast<MachineFunction &>(*function));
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
  if (printer)
    printer->addAsmPrinterHandler(std::make_unique<PieceSymbols>(*printer));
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

void shim_allow_split_probes(void) {
  static std::once_flag once;
  std::call_once(once, [] {
    intercept<X86_64>("x86-64");
    intercept<AARCH64>("aarch64");
  });
}

bool shim_can_split_aarch64(void) {
  return LLVM_VERSION_MAJOR >= 22;
}
