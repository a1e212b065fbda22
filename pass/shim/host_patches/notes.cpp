// Bytes for sections of the plugin's own. They reach the printer as SECTION:HEX, in an attribute of
// the function or in the module's metadata. Bitcode would end an attribute at a NUL.
#include "pass/shim/host_patches/notes.h"

#include "pass/shim/host_patches/printer_handler.h"
#include "pass/shim/shim.h"

#include <llvm/ADT/StringExtras.h>
#include <llvm/BinaryFormat/ELF.h>
#include <llvm/CodeGen/MachineFunction.h>
#include <llvm/IR/Module.h>
#include <llvm/MC/MCContext.h>
#include <llvm/MC/MCSectionELF.h>
#include <llvm/MC/MCStreamer.h>
#include <llvm/MC/MCSymbolELF.h>
#include <llvm/Support/MD5.h>

using namespace llvm;

namespace {

constexpr StringLiteral NOTE = "afdo.note", ENTRY_NOTE = "afdo.entry-note";

std::string make_note(StringRef section, ShimText bytes) {
  return section.str() + ':' + toHex(StringRef(bytes.data, bytes.length));
}

bool piece_has_probes(const MachineBasicBlock &first) {
  for (const MachineBasicBlock *block = &first; block && block->sameSection(&first);
       block = block->getNextNode())
    for (const MachineInstr &instruction : *block)
      if (instruction.isPseudoProbe() || instruction.isCall())
        return true;
  return false;
}

class NoteWriter : public PrinterHandler {
  AsmPrinter &printer;
  const Module *module = nullptr;

  void write(const MachineFunction &function, StringRef kind, const MCSymbol *symbol) {
    auto [section, bytes] =
        function.getFunction().getFnAttribute(kind).getValueAsString().split(':');
    if (section.empty())
      return;
    MCStreamer &out = *printer.OutStreamer;
    // The symbol may come to stand for another body, and a label may not.
    MCSymbol *start = printer.OutContext.createTempSymbol();
    out.emitLabel(start);
    auto *code = static_cast<MCSectionELF *>(out.getCurrentSectionOnly());
    const MCSymbolELF *group = code->getGroup();
    out.pushSection();
    out.switchSection(printer.OutContext.getELFSection(
        section, ELF::SHT_PROGBITS, ELF::SHF_LINK_ORDER | (group ? ELF::SHF_GROUP : 0U), 0, group,
        code->isComdat(), code->getUniqueID(),
        static_cast<const MCSymbolELF *>(code->getBeginSymbol())));
    out.emitSymbolValue(start, sizeof(uint64_t));
    out.emitInt64(MD5Hash(symbol->getName()));
    out.emitBytes(fromHex(bytes));
    out.popSection();
  }

public:
  explicit NoteWriter(AsmPrinter &printer) : printer(printer) {}

  void beginModule(Module *begun) override { module = begun; }
  void beginFunction(const MachineFunction *function) override {
    if (piece_has_probes(function->front()))
      write(*function, NOTE, printer.CurrentFnSym);
    write(*function, ENTRY_NOTE, printer.CurrentFnSym);
  }
  void beginBasicBlockSection(const MachineBasicBlock &block) override {
    if (!block.isEntryBlock() && piece_has_probes(block))
      write(*block.getParent(), NOTE, block.getSymbol());
  }
  void endFunction(const MachineFunction * /*function*/) override {}
  void endModule() override {
    const NamedMDNode *notes = module ? module->getNamedMetadata(NOTE) : nullptr;
    for (unsigned i = 0; notes && i < notes->getNumOperands(); i++) {
      auto [section, bytes] =
          cast<MDString>(notes->getOperand(i)->getOperand(0))->getString().split(':');
      printer.OutStreamer->switchSection(
          printer.OutContext.getELFSection(section, ELF::SHT_PROGBITS, 0));
      printer.OutStreamer->emitBytes(fromHex(bytes));
    }
  }
};

} // namespace

void shim_add_module_note(LLVMModuleRef module, const char *section, ShimText bytes) {
  LLVMContext &context = unwrap(module)->getContext();
  unwrap(module)->getOrInsertNamedMetadata(NOTE)->addOperand(
      MDNode::get(context, MDString::get(context, make_note(section, bytes))));
}

void shim_set_function_note(LLVMValueRef function, const char *section, ShimText bytes) {
  unwrap<Function>(function)->addFnAttr(NOTE, make_note(section, bytes));
}

void shim_set_entry_note(LLVMValueRef function, const char *section, ShimText bytes) {
  unwrap<Function>(function)->addFnAttr(ENTRY_NOTE, make_note(section, bytes));
}

void shim_print_notes(AsmPrinter &printer) {
  if (printer.OutContext.getObjectFileType() == MCContext::IsELF)
    add_printer_handler<NoteWriter>(printer);
}
