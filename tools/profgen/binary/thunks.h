/* Functions that only carry a branch on to its target.
 *
 * Compilers put them in place of indirect branches and returns, against speculation, and linkers
 * put them where a branch does not reach. The source has no such call, so a profile must not. */
#ifndef AFDO_TOOLS_PROFGEN_BINARY_THUNKS_H
#define AFDO_TOOLS_PROFGEN_BINARY_THUNKS_H

#include "tools/profgen/binary/binary.h"

typedef enum ThunkKind {
  THUNK_NONE,
  THUNK_BRANCH, /* stands for the call or the jump that leads to it */
  THUNK_RETURN, /* a jump to it is a return */
} ThunkKind;

/* `function` may be NULL. */
ThunkKind thunk_kind(const Binary *binary, const Function *function);

bool thunks_are_in(const Binary *binary);

#endif
