// The plugin's entry point: passes and extension points.
#include "pass/plugin.h"

#include <llvm/IR/Module.h>
#include <llvm/Passes/PassBuilder.h>
#if LLVM_VERSION_MAJOR >= 22
#include <llvm/Plugins/PassPlugin.h>
#else
#include <llvm/Passes/PassPlugin.h>
// An Any knows its type by this member's address, so it must be the host's.
extern template struct __attribute__((
    visibility("default"))) llvm::Any::TypeId<const llvm::Module *>;
#endif

#include <deque>

using namespace llvm;

namespace {

struct PassKind {
  StringLiteral name;
  bool (*run)(const PassRun *);
};

constexpr PassKind PROBES{"afdo-probes", insert_probes};
constexpr PassKind LOAD{"afdo-load", load_profile};
constexpr PassKind FACTORS{"afdo-factors", pass_update_factors};
constexpr PassKind SECTIONS{"afdo-sections", sections_choose};
constexpr PassKind MARK{"afdo-mark", insert_block_names};
constexpr PassKind COUNTS{"afdo-counts", block_counts_write};
constexpr PassKind TAG{"afdo-tag", merging_tag_probes};

struct FunctionPassKind {
  StringLiteral name;
  bool (*run)(const FunctionRun *);
};

constexpr FunctionPassKind MUSTTAIL{"afdo-musttail", musttail_protect};
constexpr FunctionPassKind PRUNE{"afdo-prune", pruning_prune_function};
constexpr FunctionPassKind NOMERGE{"afdo-nomerge", merging_forbid};

// What one PassBuilder is doing. Hosts give each thread its own, but opt can string several default
// pipelines together.
struct Builder {
  std::deque<Pipeline> pipelines{1};
  bool just_started = false;
  unsigned ends = 0;
  const Pipeline *running = nullptr; // that of our last pass to run

  Pipeline &latest() { return pipelines.back(); }
  void begin(Phase phase, OptimizationLevel level) {
    pipelines.push_back({phase, level != OptimizationLevel::O0, false, false, false});
    ends = 0;
  }
};

template <const PassKind &kind> struct AfdoPass : PassInfoMixin<AfdoPass<kind>> {
  std::shared_ptr<Builder> builder;
  Pipeline *pipeline = nullptr; // none if the user named the pass
  std::string parameters;

  explicit AfdoPass(StringRef parameters) : parameters(parameters) {}
  explicit AfdoPass(const std::shared_ptr<Builder> &builder)
      : builder(builder), pipeline(&builder->latest()) {}

  static StringRef name() { return kind.name; }
  static bool isRequired() { return true; }

  PreservedAnalyses run(Module &module, ModuleAnalysisManager &analyses) {
    Pipeline alone{PHASE_COMPILE, true, false, false, false};
    if (builder)
      builder->running = pipeline;
    PassRun run{wrap(&module), reinterpret_cast<ShimAnalyses *>(&analyses),
                pipeline ? pipeline : &alone, pipeline ? nullptr : parameters.c_str()};
    return kind.run(&run) ? PreservedAnalyses::none() : PreservedAnalyses::all();
  }
};

template <const FunctionPassKind &kind>
struct AfdoFunctionPass : PassInfoMixin<AfdoFunctionPass<kind>> {
  std::shared_ptr<Builder> builder;
  const Pipeline *pipeline = nullptr; // none if the user named the pass
  bool vectorizes = true;

  AfdoFunctionPass() = default;
  AfdoFunctionPass(const std::shared_ptr<Builder> &builder, OptimizationLevel level)
      : builder(builder), pipeline(&builder->latest()),
        vectorizes(level.getSpeedupLevel() > 1 && level != OptimizationLevel::Oz) {}

  static StringRef name() { return kind.name; }

  PreservedAnalyses run(Function &function, FunctionAnalysisManager &analyses) {
    FunctionRun run{wrap(&function), reinterpret_cast<ShimFunctionAnalyses *>(&analyses),
                    pipeline ? pipeline->phase : PHASE_COMPILE, vectorizes};
    return kind.run(&run) ? PreservedAnalyses::none() : PreservedAnalyses::all();
  }
};

// What follows the pass's name in <>, if the text names that pass.
std::optional<StringRef> parameters_of(const PassKind &kind, StringRef text) {
  if (text.consume_front(kind.name) &&
      (text.empty() || (text.consume_front("<") && text.consume_back(">"))))
    return text;
  return std::nullopt;
}

bool parse_pass(StringRef text, ModulePassManager &passes, ArrayRef<PassBuilder::PipelineElement>) {
  if (text == PROBES.name)
    passes.addPass(AfdoPass<PROBES>(""));
  else if (text == FACTORS.name)
    passes.addPass(AfdoPass<FACTORS>(""));
  else if (text == SECTIONS.name)
    passes.addPass(AfdoPass<SECTIONS>(""));
  else if (text == TAG.name)
    passes.addPass(AfdoPass<TAG>(""));
  else if (text == MARK.name)
    passes.addPass(AfdoPass<MARK>(""));
  else if (auto parameters = parameters_of(LOAD, text))
    passes.addPass(AfdoPass<LOAD>(*parameters));
  else if (auto file = parameters_of(COUNTS, text))
    passes.addPass(AfdoPass<COUNTS>(*file));
  else
    return false;
  return true;
}

bool parse_function_pass(StringRef text, FunctionPassManager &passes,
                         ArrayRef<PassBuilder::PipelineElement>) {
  if (text == MUSTTAIL.name)
    passes.addPass(AfdoFunctionPass<MUSTTAIL>());
  else if (text == PRUNE.name)
    passes.addPass(AfdoFunctionPass<PRUNE>());
  else if (text == NOMERGE.name)
    passes.addPass(AfdoFunctionPass<NOMERGE>());
  else
    return false;
  return true;
}

// The phase of a pipeline that starts from source, given its passes up to the last extension point.
#if LLVM_VERSION_MAJOR >= 20
Phase compile_phase(ModulePassManager &, OptimizationLevel, ThinOrFullLTOPhase phase) {
  if (phase == ThinOrFullLTOPhase::ThinLTOPreLink)
    return PHASE_THIN_PRELINK;
  return phase == ThinOrFullLTOPhase::FullLTOPreLink ? PHASE_FULL_PRELINK : PHASE_COMPILE;
}
#else
// Callbacks are not told. But no pipeline drops inline-only definitions before a link, and that of
// ThinLTO does not vectorise either.
Phase compile_phase(ModulePassManager &passes, OptimizationLevel level) {
  std::string text;
  raw_string_ostream stream(text);
  passes.printPipeline(stream, [](StringRef name) { return name; });
  if (level == OptimizationLevel::O0 || StringRef(text).contains("EliminateAvailableExternally"))
    return PHASE_COMPILE;
  return StringRef(text).contains("LoopVectorize") ? PHASE_FULL_PRELINK : PHASE_THIN_PRELINK;
}
#endif

// Those that prepare for the back end.
void add_last_passes(ModulePassManager &passes, const std::shared_ptr<Builder> &builder) {
  passes.addPass(AfdoPass<TAG>(builder));
  passes.addPass(AfdoPass<SECTIONS>(builder));
}

void add_extensions(PassBuilder &host, const std::shared_ptr<Builder> &builder) {
  host.registerPipelineStartEPCallback([=](ModulePassManager &passes, OptimizationLevel level) {
    builder->begin(PHASE_COMPILE, level);
    builder->latest().inserts_probes = builder->just_started = true;
    passes.addPass(AfdoPass<PROBES>(builder));
  });
  host.registerPipelineEarlySimplificationEPCallback(
      [=](ModulePassManager &passes, OptimizationLevel level, auto...) {
        if (!std::exchange(builder->just_started, false))
          builder->begin(PHASE_THIN_BACKEND, level);
        passes.addPass(AfdoPass<LOAD>(builder));
      });
  host.registerFullLinkTimeOptimizationEarlyEPCallback(
      [=](ModulePassManager &passes, OptimizationLevel level) {
        builder->begin(PHASE_FULL_LINK, level);
        passes.addPass(AfdoPass<LOAD>(builder));
      });
  host.registerPeepholeEPCallback([=](FunctionPassManager &passes, OptimizationLevel level) {
    passes.addPass(AfdoFunctionPass<MUSTTAIL>(builder, level));
    passes.addPass(AfdoFunctionPass<PRUNE>(builder, level));
    if (builder->latest().phase == PHASE_FULL_LINK) // which lacks the next extension point
      passes.addPass(AfdoFunctionPass<NOMERGE>(builder, level));
  });
  // After inlining, and just before the first pass that merges code.
  host.registerScalarOptimizerLateEPCallback(
      [=](FunctionPassManager &passes, OptimizationLevel level) {
        passes.addPass(AfdoFunctionPass<NOMERGE>(builder, level));
      });
  host.registerOptimizerLastEPCallback(
      [=](ModulePassManager &passes, OptimizationLevel level, auto... phase) {
        Pipeline &pipeline = builder->latest();
        pipeline.fat = builder->ends++ > 0;
        if (pipeline.inserts_probes && !pipeline.fat)
          pipeline.phase = compile_phase(passes, level, phase...);
        if (!pipeline.fat)
          passes.addPass(AfdoPass<FACTORS>(builder));
        if (pipeline.fat || !phase_is_prelink(pipeline.phase))
          add_last_passes(passes, builder);
      });
  host.registerFullLinkTimeOptimizationLastEPCallback(
      [=](ModulePassManager &passes, OptimizationLevel) { add_last_passes(passes, builder); });
}

void register_callbacks(PassBuilder &host) {
  // Builds often give a flag twice, as in both CFLAGS and LDFLAGS.
  ModulePassManager trial;
  if (!errorToBool(host.parsePassPipeline(trial, PROBES.name)))
    return;
  pipeline_set_llvm_options();
  shim_patch_asm_printer();
  auto builder = std::make_shared<Builder>();
  host.registerPipelineParsingCallback(parse_pass);
  host.registerPipelineParsingCallback(parse_function_pass);
  add_extensions(host, builder);
  if (PassInstrumentationCallbacks *callbacks = host.getPassInstrumentationCallbacks())
    callbacks->registerShouldRunOptionalPassCallback([=](StringRef pass, const Any &unit) {
      const Module *const *module = any_cast<const Module *>(&unit);
      return !pipeline_vetoes(builder->running ? builder->running : &builder->latest(),
                              {pass.data(), pass.size()}, module ? wrap(*module) : nullptr);
    });
}

} // namespace

extern "C" LLVM_ATTRIBUTE_VISIBILITY_DEFAULT PassPluginLibraryInfo llvmGetPassPluginInfo() {
  return {LLVM_PLUGIN_API_VERSION, "afdo", AFDO_VERSION, register_callbacks};
}
