// Gives the plugin passes in the code generator.
//
// Before 22, LLVM lets no plugin add one there. But it makes some of its own through their entries
// in the registry, so each of ours takes over such an entry, and schedules the true pass ahead of
// itself.
#include "pass/shim/host_patches/machine_passes.h"

#include "pass/shim/host_patches/table.h"

#include <llvm/IR/LegacyPassManagers.h>
#include <llvm/InitializePasses.h>
#include <llvm/PassInfo.h>
#include <llvm/PassRegistry.h>

using namespace llvm;

namespace {

const PassInfo *find_entry(const char *name) {
  PassRegistry &registry = *PassRegistry::getPassRegistry();
  initializeCodeGen(registry);
  initializeLazyMachineBlockFrequencyInfoPassPass(registry);
  return registry.getPassInfo(StringRef(name));
}

template <const char *name, auto work> struct MachinePass : MachineFunctionPass {
  static inline char identity;
  static inline PassInfo::NormalCtor_t make_displaced; // written once, before any pass runs

  static void follow(HostName displaced) {
    if (const PassInfo *entry = find_entry(host_name(displaced))) {
      make_displaced = entry->getNormalCtor();
      const_cast<PassInfo *>(entry)->setNormalCtor([]() -> Pass * { return new MachinePass; });
    }
  }

  MachinePass() : MachineFunctionPass(identity) {}

  StringRef getPassName() const override { return name; }

  void preparePassManager(PMStack &managers) override {
    managers.top()->getTopLevelManager()->schedulePass(make_displaced());
  }

protected:
  void getAnalysisUsage(AnalysisUsage &usage) const override {
    usage.addRequired<LazyMachineBlockFrequencyInfoPass>();
    MachineFunctionPass::getAnalysisUsage(usage);
  }

  bool runOnMachineFunction(MachineFunction &function) override {
    return work(function, getAnalysis<LazyMachineBlockFrequencyInfoPass>());
  }
};

constexpr char COPY_PASS[] = "afdo-copy", ARRANGE_PASS[] = "afdo-arrange",
               UNWIND_PASS[] = "afdo-unwind";

} // namespace

bool shim_machine_pass_exists(const char *name) {
  return find_entry(name);
}

void shim_add_machine_passes(void) {
  MachinePass<COPY_PASS, run_copy_pass>::follow(LLVM_AFTER_LAYOUT_PASS);
  MachinePass<ARRANGE_PASS, run_arrange_pass>::follow(LLVM_PASS_BEFORE_SPLITTING);
  MachinePass<UNWIND_PASS, run_unwind_pass>::follow(LLVM_PASS_BEFORE_UNWIND_RULES);
}
