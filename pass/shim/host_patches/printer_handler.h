// For the shim alone: a handler of the assembly printer's events, written the same for every LLVM.
#ifndef AFDO_PASS_SHIM_HOST_PATCHES_PRINTER_HANDLER_H
#define AFDO_PASS_SHIM_HOST_PATCHES_PRINTER_HANDLER_H

#include <llvm/CodeGen/AsmPrinter.h>
#include <llvm/CodeGen/AsmPrinterHandler.h>

struct PrinterHandler : llvm::AsmPrinterHandler {
#if LLVM_VERSION_MAJOR < 19
  void setSymbolSize(const llvm::MCSymbol * /*symbol*/, uint64_t /*size*/) override {}
  void beginInstruction(const llvm::MachineInstr * /*instruction*/) override {}
  void endInstruction() override {}
#endif
};

template <typename Handler> void add_printer_handler(llvm::AsmPrinter &printer) {
#if LLVM_VERSION_MAJOR >= 19
  printer.addAsmPrinterHandler(std::make_unique<Handler>(printer));
#else // with names for -time-passes
  printer.addAsmPrinterHandler(
      {std::make_unique<Handler>(printer), "afdo", "afdo", "afdo", "afdo"});
#endif
}

#endif
