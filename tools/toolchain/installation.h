/* Where the tool's other parts are: beside it in a build folder, or below its prefix. */
#ifndef AFDO_TOOLS_TOOLCHAIN_INSTALLATION_H
#define AFDO_TOOLS_TOOLCHAIN_INSTALLATION_H

#include "support/arena.h"
#include "support/error.h"

typedef struct Llvm {
  unsigned major;
  const char *tools; /* the folder of its programs, where afdo was built */
} Llvm;

/* The versions that have a plugin, the preferred one first. NULL past the last. */
const Llvm *installation_llvm(unsigned index);
const Llvm *installation_find_llvm(unsigned major);

/* Such as "22, 21 and 19", for messages. */
const char *installation_versions(Arena *arena);

/* The absolute path of a readable part. `llvm` is NULL for one that serves every version. */
bool installation_part(Arena *arena, const Llvm *llvm, const char *name, const char **path,
                       Error *error);

#endif
