#include "tools/toolchain/installation.h"

#include "support/str.h"
#include "support/vec.h"

#include <limits.h>
#include <stdlib.h>
#include <unistd.h>

static const Llvm LLVMS[] = {AFDO_LLVMS};

const Llvm *installation_llvm(unsigned index) {
  return index < COUNT_OF(LLVMS) ? &LLVMS[index] : NULL;
}

const Llvm *installation_find_llvm(unsigned major) {
  for (size_t i = 0; i < COUNT_OF(LLVMS); i++)
    if (LLVMS[i].major == major)
      return &LLVMS[i];
  return NULL;
}

const char *installation_versions(Arena *arena) {
  const char *text = "";
  for (size_t i = 0; i < COUNT_OF(LLVMS); i++) {
    const char *separator = i + 1 < COUNT_OF(LLVMS) ? ", " : " and ";
    text = arena_printf(arena, "%s%s%u", text, i ? separator : "", LLVMS[i].major);
  }
  return text;
}

bool installation_part(Arena *arena, const Llvm *llvm, const char *name, const char **path,
                       Error *error) {
  char self[PATH_MAX];
  Str folder, prefix, last;
  if (!realpath("/proc/self/exe", self) || !str_split_last(str_from(self), '/', &folder, &last))
    return fail_errno(error, "/proc/self/exe", "read");
  if (llvm)
    name = arena_printf(arena, "llvm-%u/%s", llvm->major, name);
  *path = arena_printf(arena, "%.*s/%s", STR_ARG(folder), name);
  if (access(*path, F_OK) != 0 && str_split_last(folder, '/', &prefix, &last)) {
    const char *home = arena_printf(arena, "%.*s/" AFDO_HOME, STR_ARG(prefix));
    if (access(home, F_OK) == 0)
      *path = arena_printf(arena, "%s/%s", home, name);
  }
  return access(*path, R_OK) == 0 || fail_errno(error, *path, "open this part of afdo");
}
