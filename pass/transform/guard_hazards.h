/* Indirect calls that a guard would make larger and no faster. */
#ifndef AFDO_PASS_TRANSFORM_GUARD_HAZARDS_H
#define AFDO_PASS_TRANSFORM_GUARD_HAZARDS_H

#include "pass/ir/ir.h"

/* Why this call should not have a guard for this target, or NULL. */
const char *dispatch_obstacle(LLVMValueRef call, LLVMValueRef target);

#endif
