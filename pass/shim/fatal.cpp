// Stopping the host. LLVM's classes change with each major version, so in another one the plugin
// must stop before it makes any. This file uses only what is the same in all of them.
#include "pass/shim/shim.h"

#include <llvm/Config/llvm-config.h>
#include <llvm/Support/ErrorHandling.h>

#include <cstdio>
#include <cstdlib>
#include <dlfcn.h>

// LLVM 16 added it.
extern "C" __attribute__((weak)) void LLVMGetVersion(unsigned *major, unsigned *minor,
                                                     unsigned *patch);

void shim_fatal(const char *message) {
  // Without a handler LLVM calls exit, whose destructors crash or hang a linker that has other
  // threads at work. This runs before them.
  (void)std::atexit([] { std::_Exit(1); });
  char text[8192];
  snprintf(text, sizeof text, "afdo: %s", message);
  llvm::report_fatal_error(text, /*gen_crash_diag=*/false);
}

// The priority puts it ahead of the constructors of the flags.
__attribute__((constructor(101))) static void check_host_version() {
  unsigned major = 0, minor, patch;
  if (LLVMGetVersion)
    LLVMGetVersion(&major, &minor, &patch);
  if (major == LLVM_VERSION_MAJOR)
    return;
  Dl_info self{};
  dladdr(reinterpret_cast<void *>(check_host_version), &self);
  char host[32] = "an older one", message[4096];
  if (major)
    snprintf(host, sizeof host, "LLVM %u", major);
  snprintf(message, sizeof message,
           "%s was built for LLVM %d, but this program has %s; 'afdo flags' picks the "
           "plugin that fits a compiler",
           self.dli_fname, LLVM_VERSION_MAJOR, host);
  shim_fatal(message);
}
