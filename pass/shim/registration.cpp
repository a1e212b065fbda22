// The plugin's entry point: flags, passes and extension points.
#include "pass/plugin.h"

#include <llvm/IR/Module.h>
#include <llvm/Passes/PassBuilder.h>
#include <llvm/Plugins/PassPlugin.h>
#include <llvm/Support/CommandLine.h>

#include <deque>
#include <mutex>

using namespace llvm;

namespace {

struct Flags {
  std::deque<cl::opt<std::string>> values;
  Flags() {
    for (unsigned i = 0; option_flag(i); i++)
      values.emplace_back(StringRef(option_flag(i)), cl::desc(option_help(i)));
  }
};

// The only two globals. The host fills in the flags before any pass runs. LLVM's own options are
// process-wide, and ThinLTO builds its pipelines on many threads.
Flags flags;
std::mutex llvm_options_lock;

struct PassKind {
  StringLiteral name;
  bool (*run)(const PassRun *);
};

constexpr PassKind PROBES{"afdo-probes", pass_insert_probes};
constexpr PassKind LOAD{"afdo-load", pass_load_profile};
constexpr PassKind FACTORS{"afdo-factors", pass_update_factors};

template <const PassKind &kind> struct AfdoPass : PassInfoMixin<AfdoPass<kind>> {
  Phase phase = PHASE_COMPILE;
  bool optimizing = true;
  std::optional<std::string> parameters;

  explicit AfdoPass(StringRef parameters) : parameters(parameters) {}
  AfdoPass(Phase phase, OptimizationLevel level)
      : phase(phase), optimizing(level != OptimizationLevel::O0) {}

  static StringRef name() { return kind.name; }
  static bool isRequired() { return true; }

  PreservedAnalyses run(Module &module, ModuleAnalysisManager &analyses) {
    PassRun run{wrap(&module), reinterpret_cast<ShimAnalyses *>(&analyses), phase, optimizing,
                parameters ? parameters->c_str() : nullptr};
    return kind.run(&run) ? PreservedAnalyses::none() : PreservedAnalyses::all();
  }
};

bool parse_pass(StringRef text, ModulePassManager &passes, ArrayRef<PassBuilder::PipelineElement>) {
  if (text == PROBES.name)
    passes.addPass(AfdoPass<PROBES>(""));
  else if (text == FACTORS.name)
    passes.addPass(AfdoPass<FACTORS>(""));
  else if (text.consume_front(LOAD.name) &&
           (text.empty() || (text.consume_front("<") && text.consume_back(">"))))
    passes.addPass(AfdoPass<LOAD>(text));
  else
    return false;
  return true;
}

Phase phase_of(ThinOrFullLTOPhase phase) {
  switch (phase) {
  case ThinOrFullLTOPhase::ThinLTOPreLink:
    return PHASE_THIN_PRELINK;
  case ThinOrFullLTOPhase::ThinLTOPostLink:
    return PHASE_THIN_BACKEND;
  case ThinOrFullLTOPhase::FullLTOPreLink:
    return PHASE_FULL_PRELINK;
  case ThinOrFullLTOPhase::FullLTOPostLink:
    return PHASE_FULL_LINK;
  default:
    return PHASE_COMPILE;
  }
}

void register_callbacks(PassBuilder &builder) {
  auto pipeline = std::make_shared<Pipeline>();
  builder.registerPipelineParsingCallback(parse_pass);
  builder.registerPipelineStartEPCallback([=](ModulePassManager &passes, OptimizationLevel level) {
    pipeline_at_start(pipeline.get());
    passes.addPass(AfdoPass<PROBES>(PHASE_COMPILE, level));
  });
  builder.registerPipelineEarlySimplificationEPCallback(
      [=](ModulePassManager &passes, OptimizationLevel level, ThinOrFullLTOPhase phase) {
        pipeline_at_load(pipeline.get(), phase_of(phase));
        passes.addPass(AfdoPass<LOAD>(phase_of(phase), level));
      });
  builder.registerOptimizerLastEPCallback(
      [=](ModulePassManager &passes, OptimizationLevel level, ThinOrFullLTOPhase phase) {
        pipeline_at_end(pipeline.get());
        passes.addPass(AfdoPass<FACTORS>(phase_of(phase), level));
      });
  if (PassInstrumentationCallbacks *callbacks = builder.getPassInstrumentationCallbacks())
    callbacks->registerShouldRunOptionalPassCallback([=](StringRef pass, const Any &) {
      return !pipeline_vetoes(pipeline.get(), {pass.data(), pass.size()});
    });
}

} // namespace

const char *shim_flag_value(unsigned index) {
  const cl::opt<std::string> &flag = flags.values[index];
  return flag.getNumOccurrences() ? flag.c_str() : nullptr;
}

bool shim_set_llvm_option(const char *name, const char *value) {
  std::scoped_lock lock(llvm_options_lock);
  cl::Option *option = cl::getRegisteredOptions().lookup(name);
  return option && !option->getNumOccurrences() && !option->addOccurrence(0, name, value);
}

void shim_reset_llvm_option(const char *name) {
  std::scoped_lock lock(llvm_options_lock);
  if (cl::Option *option = cl::getRegisteredOptions().lookup(name))
    option->reset();
}

extern "C" LLVM_ATTRIBUTE_VISIBILITY_DEFAULT PassPluginLibraryInfo llvmGetPassPluginInfo() {
  return {LLVM_PLUGIN_API_VERSION, "afdo", AFDO_VERSION, register_callbacks};
}
