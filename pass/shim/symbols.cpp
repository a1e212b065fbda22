// The lists of symbols that the optimiser must keep.
#include "pass/shim/shim.h"

#include <llvm/IR/Constants.h>
#include <llvm/IR/Module.h>
#include <llvm/Transforms/Utils/ModuleUtils.h>

using namespace llvm;

bool shim_is_marked_used(LLVMValueRef global) {
  for (const User *list : unwrap(global)->users())
    if (isa<ConstantArray>(list))
      for (const User *owner : list->users())
        if (owner->getName() == "llvm.used" || owner->getName() == "llvm.compiler.used")
          return true;
  return false;
}

void shim_mark_used(LLVMValueRef global) {
  appendToCompilerUsed(*unwrap<GlobalValue>(global)->getParent(), {unwrap<GlobalValue>(global)});
}
