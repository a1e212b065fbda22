// A module's symbols and lists.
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

void shim_set_section_prefix(LLVMValueRef function, const char *prefix) {
  unwrap<Function>(function)->setSectionPrefix(prefix);
}

void shim_erase_named_metadata(LLVMModuleRef module, const char *name) {
  if (NamedMDNode *list = unwrap(module)->getNamedMetadata(name))
    list->eraseFromParent();
}

bool shim_is_fixed_table(LLVMValueRef variable) {
  auto *table = unwrap<GlobalVariable>(variable);
  return table->isConstant() && table->hasDefinitiveInitializer() && !table->isThreadLocal() &&
         !table->hasAppendingLinkage();
}

LLVMValueRef shim_block_address(LLVMBasicBlockRef block) {
  return wrap(BlockAddress::lookup(unwrap(block)));
}
