/* Makes source locations fit to carry probes and contexts. */
#ifndef AFDO_PASS_IR_LOCATIONS_H
#define AFDO_PASS_IR_LOCATIONS_H

#include "pass/ir/ir.h"

/* Call probes and inline stacks live in locations, so this gives every instruction one, at line 0.
 * No debug section comes of them. It does nothing to a module that has debug information. */
void locations_supply(LLVMModuleRef module);

/* Gives FRONT_END_CALL_ID to the calls in the inline stacks that the module starts with. */
void locations_mark_front_end_calls(LLVMModuleRef module);

/* Whether the module has debug information besides the locations that were supplied. */
bool locations_have_lines(LLVMModuleRef module);

bool locations_have_discriminators(LLVMModuleRef module);

#endif
