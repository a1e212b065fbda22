// Mends what LLVM's printer gets wrong in split functions and in probes.
#include "pass/shim/host_patches/notes.h"
#include "pass/shim/host_patches/printer_handler.h"
#include "pass/shim/host_patches/table.h"

#include <llvm/ADT/DenseSet.h>
#include <llvm/BinaryFormat/ELF.h>
#include <llvm/CodeGen/MachineFunction.h>
#include <llvm/CodeGen/TargetInstrInfo.h>
#include <llvm/CodeGen/TargetSubtargetInfo.h>
#include <llvm/IR/DebugInfoMetadata.h>
#include <llvm/IR/Module.h>
#include <llvm/IR/PseudoProbe.h>
#include <llvm/MC/MCContext.h>
#include <llvm/MC/MCSectionELF.h>
#include <llvm/MC/MCStreamer.h>
#include <llvm/MC/TargetRegistry.h>
#include <llvm/Target/TargetLoweringObjectFile.h>
#include <llvm/Target/TargetMachine.h>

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

// The tags that kept probes from being merged are above the one byte that the format has.
void remove_tags(MachineFunction &function) {
  enum : uint8_t { ATTRIBUTES = 3 };
  for (MachineBasicBlock &block : function)
    for (MachineInstr &probe : block)
      if (probe.isPseudoProbe())
        probe.getOperand(ATTRIBUTES).setImm(probe.getOperand(ATTRIBUTES).getImm() & UINT8_MAX);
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
class ProbePrinter : public PrinterHandler {
  AsmPrinter &printer;
  MCSymbol *whole = nullptr; // none if the module has no probes

public:
  explicit ProbePrinter(AsmPrinter &printer) : printer(printer) {}

  void beginFunction(const MachineFunction *function) override {
    if (function->hasBBSections())
      pad_pieces(const_cast<MachineFunction &>(*function));
    if (printer.OutStreamer->hasRawTextSupport() && shim_has_flow_sensitive_discriminators())
      announce_discriminators(const_cast<MachineFunction &>(*function));
    const Module *module = function->getFunction().getParent();
    whole = module->getNamedMetadata(PseudoProbeDescMetadataName) ? printer.CurrentFnSym : nullptr;
    if (whole)
      remove_tags(const_cast<MachineFunction &>(*function));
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

// Where LLVM puts exception tables. With none, it writes them to the current section.
struct TableSection : MCObjectFileInfo {
  static void set(const AsmPrinter &printer, MCSection *section) {
    MCObjectFileInfo &sections = *printer.TM.getObjFileLowering();
    sections.*&TableSection::LSDASection = section;
  }
};

// Makes a linker keep, drop and fold the pieces of a split function as one, with relocations that
// change no byte:
//
//     other pieces --> first piece --> exception table --> the piece with the landing pads
//
// - lld folds pieces of equal code without looking at their unwind rules, which come from the frame
//   that the first piece has made. With the first arrow, they are equal only if those are.
// - The last arrow is LLVM's, and keeps a dead function if its table is a root of --gc-sections.
//   For gold that is any section named .gcc_except_table*, and for lld any table outside a group.
//   So the table gets another name and a group, and lives by the second arrow.
class PieceBinder : public PrinterHandler {
  AsmPrinter &printer;
  MCSection *usual_tables = nullptr; // while LLVM is without it
  MCSymbol *start = nullptr;         // none if the function is whole
  MCSymbol *table = nullptr;         // none if it has no landing pads either

  MCSymbol *label_here() {
    MCSymbol *label = printer.OutContext.createTempSymbol();
    printer.OutStreamer->emitLabel(label);
    return label;
  }

  // LLVM 22 would put a label in the symbol table, and mold would leave it there. But text cannot
  // tell apart sections of one name.
  void refer_to(const MCSymbol *label, MCSection &section) {
    const MCSymbol *target =
        printer.OutStreamer->hasRawTextSupport() ? label : section.getBeginSymbol();
    const MCExpr *from = MCSymbolRefExpr::create(label_here(), printer.OutContext);
    const MCExpr *to = MCSymbolRefExpr::create(target, printer.OutContext);
#if LLVM_VERSION_MAJOR >= 22
    printer.OutStreamer->emitRelocDirective(*from, "BFD_RELOC_NONE", to);
#else
    printer.OutStreamer->emitRelocDirective(*from, "BFD_RELOC_NONE", to, {},
                                            printer.getSubtargetInfo());
#endif
  }

  MCSection *section_for_table(const MachineFunction &function) {
    const auto &code = static_cast<const MCSectionELF &>(*function.getSection());
    StringRef name = printer.CurrentFnSym->getName();
    return printer.OutContext.getELFSection(
        ".rodata.except_table." + name, ELF::SHT_PROGBITS, ELF::SHF_ALLOC | ELF::SHF_GROUP, 0,
        code.getGroup() ? code.getGroup()->getName() : name, code.isComdat());
  }

  void restore_tables() {
    if (usual_tables)
      TableSection::set(printer, std::exchange(usual_tables, nullptr));
  }

public:
  explicit PieceBinder(AsmPrinter &printer) : printer(printer) {}

  void beginFunction(const MachineFunction *function) override {
    restore_tables();
    start = table = nullptr;
    if (printer.OutContext.getObjectFileType() != MCContext::IsELF ||
        function->front().sameSection(&function->back()))
      return;
    start = label_here();
    if (function->getLandingPads().empty())
      return;
    table = printer.createTempSymbol("except_table");
    refer_to(table, *section_for_table(*function));
  }
  void beginBasicBlockSection(const MachineBasicBlock &block) override {
    if (start && !block.isEntryBlock())
      refer_to(start, *block.getParent()->getSection());
  }
  // LLVM writes the table next.
  void endFunction(const MachineFunction *function) override {
    if (!table)
      return;
    usual_tables = printer.getObjFileLowering().getLSDASection();
    TableSection::set(printer, nullptr);
    printer.OutStreamer->switchSection(section_for_table(*function));
    printer.OutStreamer->emitLabel(table);
  }
  void endModule() override { restore_tables(); }
};

// A plugin is never handed the printer, but it may take the place of the target's constructor.
enum Architecture : uint8_t { X86_64, AARCH64, ARCHITECTURE_COUNT };
Target originals[ARCHITECTURE_COUNT];

template <Architecture architecture>
AsmPrinter *make_printer(TargetMachine &machine, std::unique_ptr<MCStreamer> &&streamer) {
  AsmPrinter *printer = originals[architecture].createAsmPrinter(machine, std::move(streamer));
  if (printer) {
    add_printer_handler<ProbePrinter>(*printer);
    add_printer_handler<PieceBinder>(*printer);
    shim_print_notes(*printer);
  }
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

void shim_patch_asm_printer(void) {
  intercept<X86_64>(host_name(LLVM_X86_PRINTER));
  intercept<AARCH64>(host_name(LLVM_AARCH64_PRINTER));
}

bool shim_target_exists(const char *name) {
  return any_of(TargetRegistry::targets(),
                [&](const Target &target) { return StringRef(name) == target.getName(); });
}
