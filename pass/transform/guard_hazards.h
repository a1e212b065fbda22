/* Guards that would do harm, though their targets fit their calls. */
#ifndef AFDO_PASS_TRANSFORM_GUARD_HAZARDS_H
#define AFDO_PASS_TRANSFORM_GUARD_HAZARDS_H

#include "pass/ir/ir.h"

/* Why a guard for this target would make the call's code larger and no faster, or NULL. */
const char *guard_hazards_dispatch(LLVMValueRef call, LLVMValueRef target);

/* Whether an LTO link could fail if the call's code named this function or table.
 *
 * A guard keeps alive what it compares. The profile may name a function that is dead code in this
 * program, and dead code may refer to symbols that exist nowhere. Only the link knows what is dead,
 * and it has removed that by the time that it runs the plugin. */
bool guard_hazards_could_fail_link(LLVMValueRef call, LLVMValueRef global);

#endif
