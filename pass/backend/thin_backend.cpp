// afdo-backend: the importing and optimising half of one distributed ThinLTO job, with the plugin.
// It prints bitcode. `afdo backend` runs it, and leaves code generation to clang.
#include <llvm/Bitcode/BitcodeReader.h>
#include <llvm/Bitcode/BitcodeWriter.h>
#include <llvm/CodeGen/CommandFlags.h>
#include <llvm/IR/Module.h>
#include <llvm/LTO/LTO.h>
#include <llvm/LTO/LTOBackend.h>
#include <llvm/Support/InitLLVM.h>
#include <llvm/Support/PluginLoader.h>
#include <llvm/Support/TargetSelect.h>

using namespace llvm;

namespace {

// Tells `afdo backend` that the thin link left nothing to import or optimise.
constexpr int EXIT_NOT_THIN = 3;

struct Arguments {
  codegen::RegisterCodeGenFlags target;
  cl::opt<std::string> input{cl::Positional, cl::Required};
  cl::opt<std::string> index{"job-index", cl::Required}, plugin{"job-plugin", cl::Required};
  cl::opt<std::string> record{"job-record"}, record_format{"job-record-format"};
  cl::opt<std::string> record_passes{"job-record-passes"};
  cl::opt<unsigned> level{"job-level"};
  cl::opt<bool> unroll{"job-unroll"}, loops{"job-vectorize-loops"}, slp{"job-vectorize-slp"};
  cl::opt<bool> hotness{"job-hotness"}, external_assembler{"job-external-assembler"};
};

void configure(lto::Config &config, const Arguments &arguments) {
  config.CPU = codegen::getMCPU();
  config.MAttrs = codegen::getMAttrs();
  config.RelocModel = codegen::getExplicitRelocModel();
  config.OptLevel = arguments.level;
  config.CGOptLevel = static_cast<CodeGenOptLevel>(config.OptLevel);
  config.PTO.LoopUnrolling = config.PTO.LoopInterleaving = arguments.unroll;
  config.PTO.LoopVectorization = arguments.loops;
  config.PTO.SLPVectorization = arguments.slp;
  config.PTO.CallGraphProfile = !arguments.external_assembler;
  config.PassPlugins = {arguments.plugin};
  config.RemarksFilename = arguments.record;
  config.RemarksFormat = arguments.record_format;
  config.RemarksPasses = arguments.record_passes;
  config.RemarksWithHotness = arguments.hotness;
}

template <typename T> T from_file(const std::string &path, Expected<T> result) {
  return ExitOnError("afdo: error: " + path + ": ")(std::move(result));
}

int run(const Arguments &arguments) {
  auto index = from_file(arguments.index, getModuleSummaryIndexForFile(arguments.index, true));
  if (!index || index->skipModuleByDistributedBackend())
    return EXIT_NOT_THIN;
  auto bytes =
      from_file(arguments.input, errorOrToExpected(MemoryBuffer::getFile(arguments.input)));
  LLVMContext context;
  context.enableDebugTypeODRUniquing();
  context.setDiscardValueNames(true);
  BitcodeModule bitcode = from_file(arguments.input, lto::findThinLTOModule(*bytes));
  auto module = from_file(arguments.input, bitcode.parseModule(context));

  DenseMap<StringRef, GVSummaryMapTy> definitions;
  index->collectDefinedGVSummariesPerModule(definitions);
#if LLVM_VERSION_MAJOR >= 20
  FunctionImporter::ImportIDTable ids;
  FunctionImporter::ImportMapTy imports(ids);
#else
  FunctionImporter::ImportMapTy imports;
#endif
  lto::initImportList(*module, *index, imports);

  ExitOnError check("afdo: error: " + arguments.input + ": ");
  lto::Config config;
  configure(config, arguments);
  config.PostOptModuleHook = [&](unsigned, const Module &optimized) {
    // Code generation depends on the order of uses.
    WriteBitcodeToFile(optimized, outs(), /*ShouldPreserveUseListOrder=*/true);
    return false;
  };
  check(lto::thinBackend(config, -1, nullptr, *module, *index, imports,
                         definitions[module->getModuleIdentifier()], /*ModuleMap=*/nullptr
#if LLVM_VERSION_MAJOR >= 20
                         ,
                         /*CodeGenOnly=*/false
#endif
                         ));
  return context.getDiagHandlerPtr()->HasErrors;
}

} // namespace

int main(int argc, char **argv) {
  InitLLVM llvm(argc, argv);
  InitializeAllTargets();
  InitializeAllTargetMCs();
  InitializeAllAsmParsers();
  Arguments arguments;
  cl::ParseCommandLineOptions(argc, argv, "A part of 'afdo backend'\n");
  return run(arguments);
}
