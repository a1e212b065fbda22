/* For the shim alone: the work of the plugin's passes in the code generator. Each returns
 * whether it has changed the function. */
#ifndef AFDO_PASS_SHIM_HOST_PATCHES_MACHINE_PASSES_H
#define AFDO_PASS_SHIM_HOST_PATCHES_MACHINE_PASSES_H

#include <llvm/CodeGen/LazyMachineBlockFrequencyInfo.h>

bool run_copy_pass(llvm::MachineFunction &function,
                   llvm::LazyMachineBlockFrequencyInfoPass &frequencies);
bool run_arrange_pass(llvm::MachineFunction &function,
                      llvm::LazyMachineBlockFrequencyInfoPass &frequencies);
bool run_unwind_pass(llvm::MachineFunction &function,
                     llvm::LazyMachineBlockFrequencyInfoPass &frequencies);

#endif
