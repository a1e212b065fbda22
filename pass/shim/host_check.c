#include "pass/shim/host_check.h"

#include <dlfcn.h>
#include <link.h>
#include <llvm/Config/abi-breaking.h>
#include <llvm/Config/llvm-config.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* Not through the host's fatal error handler, which may be missing, and which clang follows with a
 * stack trace and a request for a bug report. */
__attribute__((noreturn, format(printf, 2, 3))) static void refuse(const struct link_map *self,
                                                                   const char *format, ...) {
  char cause[2048];
  va_list arguments;
  va_start(arguments, format);
  vsnprintf(cause, sizeof cause, format, arguments);
  va_end(arguments);
  fprintf(stderr, "error: afdo: %s was built for LLVM %d, but this program %s\n", self->l_name,
          LLVM_VERSION_MAJOR, cause);
  void (*remove_partial_outputs)(void) =
      dlsym(RTLD_DEFAULT, "_ZN4llvm3sys20RunInterruptHandlersEv");
  if (remove_partial_outputs)
    remove_partial_outputs();
  _Exit(1);
}

/* 0 if the host does not say: it is older than LLVM 16, or was linked without the C API. */
static unsigned host_major(void) {
  void (*get_version)(unsigned *, unsigned *, unsigned *) = dlsym(RTLD_DEFAULT, "LLVMGetVersion");
  unsigned major = 0, minor, patch;
  if (get_version)
    get_version(&major, &minor, &patch);
  return major;
}

static const void *dynamic_table(const struct link_map *self, ElfW(Sxword) tag) {
  const ElfW(Dyn) *entry = self->l_ld;
  while (entry->d_tag != tag)
    entry++;
  /* glibc has added the load address. */
  return (const void *)entry->d_un.d_ptr; // NOLINT(performance-no-int-to-ptr)
}

typedef struct Imports {
  unsigned wanted, missing;
  const char *first_missing;
} Imports;

static Imports look_up_imports(const struct link_map *self) {
  const ElfW(Sym) *symbols = dynamic_table(self, DT_SYMTAB);
  const char *names = dynamic_table(self, DT_STRTAB);
  /* Undefined symbols come before the first that is hashed. */
  const uint32_t *hash_header = dynamic_table(self, DT_GNU_HASH);
  Imports imports = {0};
  for (uint32_t i = 1; i < hash_header[1]; i++) {
    const char *name = names + symbols[i].st_name;
    if (strncmp(name, "LLVM", strlen("LLVM")) != 0 && !strstr(name, "4llvm"))
      continue;
    imports.wanted++;
    if (!dlsym(RTLD_DEFAULT, name) && !imports.missing++)
      imports.first_missing = name;
  }
  return imports;
}

void shim_check_host(void) {
  struct link_map *self = NULL;
  Dl_info ignored;
  if (!dladdr1((void *)shim_check_host, &ignored, (void **)&self, RTLD_DL_LINKMAP))
    return;
  unsigned major = host_major();
  if (major && major != LLVM_VERSION_MAJOR)
    refuse(self, "has LLVM %u; 'afdo flags COMPILER' picks the plugin that fits, if there is one",
           major);
  /* Assertions add members to LLVM's classes. Each kind of build defines one of these. */
  if (dlsym(RTLD_DEFAULT, LLVM_ENABLE_ABI_BREAKING_CHECKS ? "_ZN4llvm24DisableABIBreakingChecksE"
                                                          : "_ZN4llvm23EnableABIBreakingChecksE"))
    refuse(self, "has an LLVM %s assertions; build afdo against that LLVM",
           LLVM_ENABLE_ABI_BREAKING_CHECKS ? "without" : "with");
  Imports imports = look_up_imports(self);
  if (!imports.missing)
    return;
  if (imports.missing == imports.wanted)
    refuse(self, "exports nothing of LLVM, so it can run no plugin");
  refuse(self, "lacks %u of the symbols that it needs, such as %s; %s", imports.missing,
         imports.first_missing,
         major ? "its LLVM was built in another way, as with libc++"
               : "its LLVM is of another version, or was built in another way");
}
