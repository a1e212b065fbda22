// Bytes for sections of the plugin's own. They reach the printer as metadata: !{section, bytes}.
#include "pass/shim/notes.h"

#include "pass/shim/shim.h"

#include <llvm/BinaryFormat/ELF.h>
#include <llvm/CodeGen/AsmPrinter.h>
#include <llvm/CodeGen/AsmPrinterHandler.h>
#include <llvm/CodeGen/MachineFunction.h>
#include <llvm/IR/Module.h>
#include <llvm/MC/MCContext.h>
#include <llvm/MC/MCSectionELF.h>
#include <llvm/MC/MCStreamer.h>
#include <llvm/MC/MCSymbolELF.h>
#include <llvm/Support/MD5.h>

using namespace llvm;

namespace {

constexpr StringLiteral NOTE = "afdo.note";

MDNode *make_note(LLVMContext &context, StringRef section, ShimText bytes) {
  return MDNode::get(context, {MDString::get(context, section),
                               MDString::get(context, StringRef(bytes.data, bytes.length))});
}

StringRef field(const MDNode *note, unsigned index) {
  return cast<MDString>(note->getOperand(index))->getString();
}

bool piece_has_probes(const MachineBasicBlock &first) {
  for (const MachineBasicBlock *block = &first; block && block->sameSection(&first);
       block = block->getNextNode())
    for (const MachineInstr &instruction : *block)
      if (instruction.isPseudoProbe() || instruction.isCall())
        return true;
  return false;
}

class NoteWriter : public AsmPrinterHandler {
  AsmPrinter &printer;
  const Module *module = nullptr;

  void write_piece(const MachineBasicBlock &first, const MCSymbol *symbol) {
    const MDNode *note = first.getParent()->getFunction().getMetadata(NOTE);
    if (!note || !piece_has_probes(first))
      return;
    MCStreamer &out = *printer.OutStreamer;
    // The symbol may come to stand for another body, and a label may not.
    MCSymbol *start = printer.OutContext.createTempSymbol();
    out.emitLabel(start);
    auto *code = static_cast<MCSectionELF *>(out.getCurrentSectionOnly());
    const MCSymbolELF *group = code->getGroup();
    out.pushSection();
    out.switchSection(printer.OutContext.getELFSection(
        field(note, 0), ELF::SHT_PROGBITS, ELF::SHF_LINK_ORDER | (group ? ELF::SHF_GROUP : 0U), 0,
        group, code->isComdat(), code->getUniqueID(),
        static_cast<const MCSymbolELF *>(code->getBeginSymbol())));
    out.emitSymbolValue(start, sizeof(uint64_t));
    out.emitInt64(MD5Hash(symbol->getName()));
    out.emitBytes(field(note, 1));
    out.popSection();
  }

public:
  explicit NoteWriter(AsmPrinter &printer) : printer(printer) {}

  void beginModule(Module *begun) override { module = begun; }
  void beginFunction(const MachineFunction *function) override {
    write_piece(function->front(), printer.CurrentFnSym);
  }
  void beginBasicBlockSection(const MachineBasicBlock &block) override {
    if (!block.isEntryBlock())
      write_piece(block, block.getSymbol());
  }
  void endFunction(const MachineFunction * /*function*/) override {}
  void endModule() override {
    const NamedMDNode *notes = module ? module->getNamedMetadata(NOTE) : nullptr;
    for (unsigned i = 0; notes && i < notes->getNumOperands(); i++) {
      printer.OutStreamer->switchSection(
          printer.OutContext.getELFSection(field(notes->getOperand(i), 0), ELF::SHT_PROGBITS, 0));
      printer.OutStreamer->emitBytes(field(notes->getOperand(i), 1));
    }
  }
};

} // namespace

void shim_add_module_note(LLVMModuleRef module, const char *section, ShimText bytes) {
  unwrap(module)->getOrInsertNamedMetadata(NOTE)->addOperand(
      make_note(unwrap(module)->getContext(), section, bytes));
}

void shim_set_function_note(LLVMValueRef function, const char *section, ShimText bytes) {
  unwrap<Function>(function)->setMetadata(
      NOTE, make_note(unwrap(function)->getContext(), section, bytes));
}

void shim_print_notes(AsmPrinter &printer) {
  if (printer.OutContext.getObjectFileType() == MCContext::IsELF)
    printer.addAsmPrinterHandler(std::make_unique<NoteWriter>(printer));
}
