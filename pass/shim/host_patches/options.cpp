// The plugin's flags, and LLVM's own.
#include "pass/plugin.h"
#include "pass/shim/host_patches/table.h"

#include <llvm/IR/DebugInfoMetadata.h>
#include <llvm/Support/CommandLine.h>

#include <deque>
#include <mutex>

using namespace llvm;

namespace {

struct Flags {
  std::deque<cl::opt<std::string>> values;
  Flags() {
    for (unsigned i = 0; options_flag(i); i++)
      if (!cl::getRegisteredOptions().contains(options_flag(i))) // by another copy of the plugin
        values.emplace_back(StringRef(options_flag(i)), cl::desc(options_help(i)));
  }
};

// The host fills in the flags before any pass runs. LLVM's own options are
// process-wide, and ThinLTO builds its pipelines on many threads.
Flags flags;
std::mutex llvm_options_lock;

} // namespace

const char *shim_flag_value(const char *name) {
  std::scoped_lock lock(llvm_options_lock);
  auto *flag = static_cast<cl::opt<std::string> *>(cl::getRegisteredOptions().lookup(name));
  return flag && flag->getNumOccurrences() ? flag->c_str() : nullptr;
}

bool shim_option_is_set(const char *name) {
  std::scoped_lock lock(llvm_options_lock);
  cl::Option *option = cl::getRegisteredOptions().lookup(name);
  return option && option->getNumOccurrences();
}

bool shim_has_flow_sensitive_discriminators(void) {
  return EnableFSDiscriminator;
}

void shim_set_option(const char *name, const char *value) {
  std::scoped_lock lock(llvm_options_lock);
  cl::Option *option = cl::getRegisteredOptions().lookup(name);
  if (option && !option->getNumOccurrences())
    option->addOccurrence(0, name, value);
}

bool shim_option_exists(const char *name) {
  std::scoped_lock lock(llvm_options_lock);
  return cl::getRegisteredOptions().contains(name);
}

namespace {

bool splitting_was_asked_for; // written once, before any pass runs

cl::opt<bool> *splitting_flag() {
  return static_cast<cl::opt<bool> *>(cl::getRegisteredOptions().lookup(host_name(LLVM_SPLITTING)));
}

} // namespace

void shim_suspend_splitting(void) {
  splitting_was_asked_for = splitting_flag() && splitting_flag()->getValue();
  if (splitting_was_asked_for)
    splitting_flag()->setValue(false);
}

bool shim_splitting_was_suspended(void) {
  return splitting_was_asked_for;
}
