// The printer's half of shim_add_module_note() and shim_set_function_note().
#ifndef AFDO_PASS_SHIM_HOST_PATCHES_NOTES_H
#define AFDO_PASS_SHIM_HOST_PATCHES_NOTES_H

namespace llvm {
class AsmPrinter;
} // namespace llvm

void shim_print_notes(llvm::AsmPrinter &printer);

#endif
