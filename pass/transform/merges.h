/* Where hot paths merge, only one can fall into the code that they share. This gives each other its
 * own copy, as far as the next jump that would be taken anyway:
 *
 *   a:    ...                                a:    ...
 *   join: if (++i < n) goto top;   becomes   join: if (++i < n) goto top;
 *   b:    ...; goto join;                    b:    ...; if (++i < n) goto top; goto out;
 *
 * That saves a jump, and a branch whose outcome depends on the way in is predicted for each way
 * apart. A profile does not say which way in goes with which way out, so a path follows the
 * likeliest edges. The loader only marks the function, as the layout decides where the jumps are.
 */
#ifndef AFDO_PASS_TRANSFORM_MERGES_H
#define AFDO_PASS_TRANSFORM_MERGES_H

#include "pass/shim/machine_copies.h"

/* In the code generator. Returns whether it has made copies. */
bool merges_clone(LLVMValueRef function, ShimMachineCode *code);

#endif
