// Stopping the host.
#include "pass/shim/shim.h"

#include <llvm/Support/ErrorHandling.h>

#include <cstdio>
#include <cstdlib>

void shim_fatal(const char *message) {
  // Without a handler LLVM calls exit, whose destructors crash or hang a linker that has other
  // threads at work. This runs before them.
  (void)std::atexit([] { std::_Exit(1); });
  char text[8192];
  snprintf(text, sizeof text, "afdo: %s", message);
  llvm::report_fatal_error(text, /*gen_crash_diag=*/false);
}
