// The plugin's entry point: passes and extension points.
#include "pass/plugin.h"
#include "pass/shim/host_patches/table.h"

#include <llvm/IR/Module.h>
#include <llvm/Passes/PassBuilder.h>
#if LLVM_VERSION_MAJOR >= 22
#include <llvm/Plugins/PassPlugin.h>
#else
#include <llvm/Passes/PassPlugin.h>
#endif
#if LLVM_VERSION_MAJOR < 20
// An Any knows its type by this member's address, so it must be the host's.
extern template struct __attribute__((
    visibility("default"))) llvm::Any::TypeId<const llvm::Module *>;
#endif

#include <deque>
#include <mutex>

using namespace llvm;

namespace {

// PassBuilder keeps its target to itself, but an explicit instantiation may name any member.
template <TargetMachine *PassBuilder::*member> struct TargetOf {
  friend ShimTarget *target_of(PassBuilder &host) {
    return reinterpret_cast<ShimTarget *>(host.*member);
  }
};
ShimTarget *target_of(PassBuilder &host);
template struct TargetOf<&PassBuilder::TM>;

// What one PassBuilder is doing. Hosts give each thread its own, but opt can string several default
// pipelines together.
struct Builder {
  ShimTarget *target;
  std::deque<Pipeline> pipelines{1};
  bool just_started = false;
  unsigned ends = 0;
  Pipeline *running = nullptr; // that of our last pass to run

  explicit Builder(ShimTarget *target) : target(target) {}
  ~Builder() {
    for (Pipeline &pipeline : pipelines)
      pipeline_finish(&pipeline);
  }

  Pipeline &latest() { return pipelines.back(); }
  Pipeline make(Phase phase, bool optimizing) const {
    return {phase, optimizing, false, false, false, target, nullptr};
  }
  void begin(Phase phase, OptimizationLevel level) {
    pipelines.push_back(make(phase, level != OptimizationLevel::O0));
    ends = 0;
  }
};

// How one of our passes came to be in a pipeline.
struct Placement {
  std::shared_ptr<Builder> builder;
  Pipeline *pipeline; // none if the user named the pass
  std::string parameters;
  bool vectorizes;
};

// LLVM knows a pass by its type, so each row of the table has its own.
template <unsigned row> struct AfdoPass : PassInfoMixin<AfdoPass<row>> {
  Placement place;

  static StringRef name() { return pipeline_pass(row)->name; }
  static bool isRequired() { return pipeline_pass(row)->run_on_module; }

  PreservedAnalyses run(Module &module, ModuleAnalysisManager &analyses) {
    Pipeline alone = place.builder->make(PHASE_COMPILE, true);
    if (place.pipeline)
      place.builder->running = place.pipeline;
    PassRun run{wrap(&module), reinterpret_cast<ShimAnalyses *>(&analyses),
                place.pipeline ? place.pipeline : &alone,
                place.pipeline ? nullptr : place.parameters.c_str()};
    bool changed = pipeline_pass(row)->run_on_module(&run);
    pipeline_finish(&alone);
    return changed ? PreservedAnalyses::none() : PreservedAnalyses::all();
  }

  PreservedAnalyses run(Function &function, FunctionAnalysisManager &analyses) {
    FunctionRun run{wrap(&function), reinterpret_cast<ShimFunctionAnalyses *>(&analyses),
                    place.pipeline ? place.pipeline->phase : PHASE_COMPILE, place.vectorizes};
    return pipeline_pass(row)->run_on_function(&run) ? PreservedAnalyses::none()
                                                     : PreservedAnalyses::all();
  }
};

template <unsigned first = 0, typename Manager>
void add_pass(Manager &passes, unsigned row, const Placement &place) {
  if (row == first)
    passes.addPass(AfdoPass<first>{{}, place});
  else if constexpr (first + 1 < MAX_PASSES)
    add_pass<first + 1>(passes, row, place);
}

template <typename Manager>
void add_passes(Manager &passes, unsigned points, const std::shared_ptr<Builder> &builder,
                OptimizationLevel level) {
  bool vectorizes = level.getSpeedupLevel() > 1 && level != OptimizationLevel::Oz;
  for (unsigned row = 0; pipeline_pass(row); row++)
    if (pipeline_pass(row)->points & points)
      add_pass(passes, row, {builder, &builder->latest(), "", vectorizes});
}

// The text is a pass's name, and for some passes then <PARAMETERS>.
template <typename Manager>
bool parse_pass(StringRef text, Manager &passes, const std::shared_ptr<Builder> &builder) {
  for (unsigned row = 0; const PassRow *pass = pipeline_pass(row); row++) {
    StringRef rest = text;
    if (std::is_same_v<Manager, ModulePassManager> == (pass->run_on_module != nullptr) &&
        rest.consume_front(pass->name) &&
        (rest.empty() ||
         (pass->has_parameters && rest.consume_front("<") && rest.consume_back(">")))) {
      add_pass(passes, row, {builder, nullptr, rest.str(), true});
      return true;
    }
  }
  return false;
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
  if (level == OptimizationLevel::O0 ||
      StringRef(text).contains(host_name(LLVM_DROP_INLINE_ONLY_PASS)))
    return PHASE_COMPILE;
  return StringRef(text).contains(host_name(LLVM_VECTORIZE_PASS)) ? PHASE_FULL_PRELINK
                                                                  : PHASE_THIN_PRELINK;
}
#endif

void add_extensions(PassBuilder &host, const std::shared_ptr<Builder> &builder) {
  host.registerPipelineStartEPCallback([=](ModulePassManager &passes, OptimizationLevel level) {
    builder->begin(PHASE_COMPILE, level);
    builder->latest().inserts_probes = builder->just_started = true;
    add_passes(passes, AT_START, builder, level);
  });
  host.registerPipelineEarlySimplificationEPCallback(
      [=](ModulePassManager &passes, OptimizationLevel level, auto...) {
        if (!std::exchange(builder->just_started, false))
          builder->begin(PHASE_THIN_BACKEND, level);
        add_passes(passes, AT_EARLY, builder, level);
      });
  host.registerFullLinkTimeOptimizationEarlyEPCallback(
      [=](ModulePassManager &passes, OptimizationLevel level) {
        builder->begin(PHASE_FULL_LINK, level);
        add_passes(passes, AT_EARLY, builder, level);
      });
  host.registerPeepholeEPCallback([=](FunctionPassManager &passes, OptimizationLevel level) {
    bool lacks_scalar_late = builder->latest().phase == PHASE_FULL_LINK;
    add_passes(passes, AT_PEEPHOLE | (lacks_scalar_late ? AT_SCALAR_LATE : 0), builder, level);
  });
  host.registerScalarOptimizerLateEPCallback(
      [=](FunctionPassManager &passes, OptimizationLevel level) {
        add_passes(passes, AT_SCALAR_LATE, builder, level);
      });
  host.registerOptimizerLastEPCallback(
      [=](ModulePassManager &passes, OptimizationLevel level, auto... phase) {
        Pipeline &pipeline = builder->latest();
        pipeline.fat = builder->ends++ > 0;
        if (pipeline.inserts_probes && !pipeline.fat)
          pipeline.phase = compile_phase(passes, level, phase...);
        if (!pipeline.fat)
          add_passes(passes, AT_OPTIMIZED, builder, level);
        if (pipeline.fat || !phase_is_prelink(pipeline.phase))
          add_passes(passes, AT_CODEGEN, builder, level);
      });
  host.registerFullLinkTimeOptimizationLastEPCallback(
      [=](ModulePassManager &passes, OptimizationLevel level) {
        add_passes(passes, AT_CODEGEN, builder, level);
      });
}

void register_callbacks(PassBuilder &host) {
  // Builds often give a flag twice, as in both CFLAGS and LDFLAGS.
  ModulePassManager trial;
  if (!errorToBool(host.parsePassPipeline(trial, pipeline_pass(0)->name)))
    return;
  static std::once_flag patched; // ThinLTO builds its pipelines on many threads
  std::call_once(patched, host_patch_process);
  auto builder = std::make_shared<Builder>(target_of(host));
  host.registerPipelineParsingCallback(
      [=](StringRef text, ModulePassManager &passes, ArrayRef<PassBuilder::PipelineElement>) {
        return parse_pass(text, passes, builder);
      });
  host.registerPipelineParsingCallback(
      [=](StringRef text, FunctionPassManager &passes, ArrayRef<PassBuilder::PipelineElement>) {
        return parse_pass(text, passes, builder);
      });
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
