/* A value that lives across a call needs a callee-saved register, which the prologue must save. If
 * all such calls of a hot function are cold, they can go through thunks that save the registers:
 *
 *   call @grow(v)   becomes   call preserve_mostcc @__afdo_thunk.grow(v)
 *
 * The hot path then keeps its values in registers that cost nothing. The loader only marks the
 * calls, so that LLVM optimises them as it would have. */
#ifndef AFDO_PASS_TRANSFORM_THUNKS_H
#define AFDO_PASS_TRANSFORM_THUNKS_H

#include "pass/plugin.h"

/* afdo-thunks. */
bool thunks_insert(const PassRun *run);

#endif
